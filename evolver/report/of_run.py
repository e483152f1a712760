"""The section of a report on how a run went."""

from evolver.core.problem import returns_of
from evolver.core.settings import VERSION
from evolver.report.charts import learning_picture
from evolver.report.page import Section
from evolver.runs.checkpoint import has_old_fitness
from evolver.runs.folder import RunFolder
from evolver.runs.generation_log import KEY, GenerationLog
from protocol.support.errors import UserError
from protocol.support.settings import read_toml


def learning_section(folder: RunFolder) -> Section:
    """Draw the learning curves from the run's log, which may be of an older version, edited, or still growing."""
    task = str(read_toml(folder.settings, VERSION).get("task"))
    log = GenerationLog(folder.log, has_old_fitness(folder.checkpoint), returns_of(task)).read()
    if not log[KEY]:
        raise UserError(f"{folder.log}: not a run's log, or it has no generation yet")
    return Section("Evolution", pictures=[learning_picture(log)])
