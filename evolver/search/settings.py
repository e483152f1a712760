"""What users can set about the searches."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from protocol.layout import MAX_NODES, MIN_NODES
from protocol.support.settings import SettingsSection, Span, Whole

MAX_GENOMES = 32_768
LEAST_MEMBERS = 6
MOST_MEMBERS = 1024


class SearchSettings(SettingsSection):
    """The `[search]` section of the settings."""

    method: Literal["islands", "circuits", "paper", "cma", "distribution", "thesis"] = Field(
        "islands",
        description='For networks, "islands" races several grids, and "paper" is the 1998 GA.\n'
        '"circuits" is that race with edits of one link, node or pixel at a time. It needs wiring by "points".\n'
        'For fully connected networks, "cma" is CMA-ES with restarts.\n'
        'For behaviour networks, "distribution" learns each link\'s likely level, and "thesis" is the 2006 GA.',
    )
    side: Whole = Field(
        8, ge=3, le=64, description="A population has side × side genomes. So has each island, at first."
    )
    islands: Whole = Field(16, ge=1, le=64, description="Grids at the start of a race.")
    trials: Whole = Field(16, ge=1, le=1024, description="Trials per genome. A long search doubles them.")
    first_nodes: Span[Annotated[Whole, Field(ge=MIN_NODES, le=MAX_NODES)]] = Field(
        (7, 10), description="Nodes in each genome of the first, random population."
    )
    most_nodes: Whole = Field(MAX_NODES, ge=MIN_NODES, le=MAX_NODES, description="No genome grows past this.")
    members: Annotated[Whole, Field(ge=LEAST_MEMBERS, le=MOST_MEMBERS)] | None = Field(
        None, examples=[32], description='Genomes in the first generations of "cma". Left out, it suits the network.'
    )
    hidden: Annotated[Whole, Field(ge=0, lt=MAX_NODES)] | None = Field(
        None, examples=[4], description='Hidden nodes under "cma". Left out, it tries networks of several shapes.'
    )

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        genomes = self.side**2
        if self.method in ("islands", "circuits"):
            genomes *= self.islands
        if genomes > MAX_GENOMES:
            raise ValueError(f"side and islands make {genomes:,} genomes; the limit is {MAX_GENOMES:,}")
        return self
