"""The section of a report that shows a few episodes of a task that is not the gantry's."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from evolver.analysis.lab import Lab
from evolver.drawing.canvas import WIDTH, Picture, new_figure
from evolver.drawing.geometry import network_geometry
from evolver.drawing.painting import paint_network
from evolver.drawing.scene import TRAIL, SceneMark, bounds_of, paint_scene
from evolver.drawing.section import Replay, Section
from evolver.drawing.timelines import MOST_LINES, timelines
from evolver.scoring.wording import in_own_units
from evolver.tasks.in_python.lab import WatchedEpisode

MOST_FRAMES = 250
STEP_S = 0.04
MOST_STATES = 8  # which get a panel each
PANELS = {"scene": "The scene", "network": "The network: red nodes are above 0, and blue ones below"}


def _label(lab: Lab, number: int, episode: WatchedEpisode) -> str:
    [score] = in_own_units(episode.score)
    label = f"episode {number}: {lab.task.score_name} {score}"
    if lab.problem.scale.is_unit:
        label += ", a success" if episode.score == 1 else ", not a success"
    return label


def _chart(lab: Lab, episode: WatchedEpisode) -> Picture:
    genome = lab.genome
    inputs = np.array(episode.inputs).T
    outputs = np.array([state[0, : genome.plan.outputs] for state in episode.nodes]).T
    panels = {
        "inputs": {genome.input_name(channel): values for channel, values in enumerate(inputs)},
        "outputs": {genome.output_name(place): values for place, values in enumerate(outputs)},
    }
    state_names = list(episode.states[0]) if episode.states else []
    states = [(name, {"": [state[name] for state in episode.states]}) for name in state_names[:MOST_STATES]]
    steps = range(max(len(episode.nodes), len(episode.inputs), len(episode.states)))
    figure = timelines([*panels.items(), *states], steps, "time (steps)")
    caption = f"{_label(lab, 1, episode).capitalize()}."
    if episode.steps > len(episode.inputs):
        caption += f" Only its first {len(episode.inputs):,} steps are shown."
    if len(state_names) > MOST_STATES or max(len(inputs), len(outputs)) > MOST_LINES:
        caption += (
            f" It shows at most {MOST_LINES} inputs, {MOST_LINES} outputs and {MOST_STATES} numbers of the state."
        )
    return Picture("episode", caption, figure)


def _trail(scenes: Sequence[list[SceneMark]]) -> list[tuple[float, ...]]:
    return [mark.numbers for scene in scenes for mark in scene if mark.form == TRAIL]


def _scenes_picture(lab: Lab, episodes: Sequence[WatchedEpisode], bounds: list[float]) -> Picture:
    columns = min(len(episodes), 2)
    rows = math.ceil(len(episodes) / columns)
    left, bottom, right, top = bounds
    height = WIDTH / 2 * float(np.clip((top - bottom) / (right - left), 0.3, 1.2)) + 0.3
    figure, grid = new_figure(WIDTH / 2 * columns, height * rows, rows, columns, squeeze=False)
    for number, (axes, episode) in enumerate(zip(grid.flat, episodes, strict=False), 1):
        paint_scene(axes, episode.scenes[-1], _trail(episode.scenes), bounds)
        axes.set_title(_label(lab, number, episode))
    return Picture("scenes", "The last step that is shown of each episode, and the way there.", figure)


def _paint_frame(panels: Sequence[Axes], data: dict[str, Any], frame: int) -> None:
    trial = data["trials"][0]
    scenes = [[SceneMark(*data["marks"][place]) for place in scene] for scene in trial["scenes"][: frame + 1]]
    paint_scene(panels[0], scenes[-1], _trail(scenes), data["bounds"])
    paint_network(panels[1], data["network"], trial["outputs"][frame], trial["gases"][frame])


def _replay(lab: Lab, episodes: Sequence[WatchedEpisode], bounds: list[float]) -> Replay:
    ids = lab.network.nodes["id"]
    places: dict[SceneMark, int] = {}  # most marks are the same in every frame, so each is stored once
    trials = []
    for number, episode in enumerate(episodes, 1):
        count = len(episode.scenes)
        steps = np.linspace(0, count - 1, min(count, MOST_FRAMES)).round().astype(int).tolist()
        states = np.array(episode.nodes, float)[steps].round(2)
        trials.append(
            {
                "label": _label(lab, number, episode),
                "steps": steps,
                "seconds": [round(STEP_S * step, 2) for step in steps],
                "scenes": [[places.setdefault(mark, len(places)) for mark in episode.scenes[step]] for step in steps],
                "outputs": states[:, 0, ids].tolist(),
                "gases": states[:, 1, ids].tolist(),
            }
        )
    data = {
        "bounds": bounds,
        "marks": list(places),
        "network": network_geometry(lab.genome, lab.network),
        "trials": trials,
    }
    return Replay(data, PANELS, Path(__file__).with_name("replay.js"), _paint_frame)


def episodes_section(lab: Lab, episodes: Sequence[WatchedEpisode], note: str = "") -> Section:
    """Chart the first episode. If the episodes have scenes, draw and replay them all."""
    text = [note] if note else []
    pictures = [_chart(lab, episodes[0])]
    marks = {mark for episode in episodes for scene in episode.scenes for mark in scene}
    if not marks:
        return Section("Episodes", text, pictures)
    bounds = bounds_of(marks)
    pictures.insert(0, _scenes_picture(lab, episodes, bounds))
    return Section("Episodes", text, pictures, replay=_replay(lab, episodes, bounds))
