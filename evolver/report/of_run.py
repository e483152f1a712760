"""The section of a report on how a run went."""

from evolver.checkpoint import has_old_fitness
from evolver.generation_log import KEY, GenerationLog
from evolver.problem import returns_of
from evolver.report.charts import learning_picture
from evolver.report.page import Section
from evolver.run_folder import RunFolder
from evolver.settings import VERSION
from protocol.errors import UserError
from protocol.settings import read_toml


def learning_section(folder: RunFolder) -> Section:
    """Draw the learning curves from the run's log, which may be of an older version, edited, or still growing."""
    task = str(read_toml(folder.settings, VERSION).get("task"))
    log = GenerationLog(folder.log, has_old_fitness(folder.checkpoint), returns_of(task)).read()
    if not log[KEY]:
        raise UserError(f"{folder.log}: not a run's log, or it has no generation yet")
    return Section("Evolution", pictures=[learning_picture(log)])
