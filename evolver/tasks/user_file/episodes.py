"""A few trials of a user's task, played again in plain Python, where the state can be read and the scene drawn."""

from functools import partial

from evolver.drawing.scene import Pen
from evolver.drawing.section import Section
from evolver.tasks.in_python.episode_pictures import episodes_section
from evolver.tasks.in_python.lab import MOST_WATCHED_STEPS, WatchedBrain, WatchedEpisode
from evolver.tasks.user_file.guarded import GuardedLab, key_of
from evolver.tasks.user_file.parameters import Parameters
from evolver.tasks.user_file.state import PlainState, numbers_in
from evolver.tasks.user_file.task_file import TaskFile

FIRST_SHOWN = 3
POOL = 64  # of trials, whose worst is shown too


def _note_step(file: TaskFile, episode: WatchedEpisode, state: PlainState) -> bool:
    """Keep the state and the scene, and say whether that is enough of the episode."""
    if episode.steps > MOST_WATCHED_STEPS:
        return True
    numbers = numbers_in(state)
    pen = Pen()
    if hasattr(file.module, "draw_scene"):
        file.module.draw_scene(state, pen)
    elif {"x", "y"} <= numbers.keys():
        pen.trail(state.x, state.y)
    episode.states.append(numbers)
    episode.scenes.append(pen.marks)
    return False


def file_episodes_section(lab: GuardedLab, file: TaskFile, parameters: Parameters) -> Section:
    """Show the first few trials, and the worst of some more."""
    trials = lab.trials(POOL).tolist()
    scores = lab.usual_scores(POOL)
    shown = list(range(min(FIRST_SHOWN, len(trials))))
    note = ""
    if len(trials) > FIRST_SHOWN:
        shown.append(FIRST_SHOWN + int(scores[FIRST_SHOWN:].argmin()))
        note = (
            f"The first {FIRST_SHOWN} episodes are drawn at random. The last is the worst of {POOL - FIRST_SHOWN} more."
        )

    def play(place: int) -> WatchedEpisode:
        brain = WatchedBrain(lab.loop, lab.network, trials[place])
        file.play(brain, key_of(brain.trial), parameters, partial(_note_step, file, brain.episode))
        brain.episode.score = float(scores[place])
        return brain.episode

    return episodes_section(lab, [lab.loop.watched(partial(play, place)) for place in shown], note)
