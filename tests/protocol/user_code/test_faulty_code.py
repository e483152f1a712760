"""A user's compiled code that goes wrong only now and then: with a NaN, or in an endless loop."""

import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import evolver as api
from evolver.support.interrupts import first_signal_asks
from protocol.user_code import watchdog
from tests.support.common import IDLE, ROOT, task_with

# One file serves every test, since compiling is slow. The mean output picks the fault, and random ones pick none.
MOODY = """\
import math
from pathlib import Path
import numpy as np
from evolver import uniform

INPUTS, OUTPUTS, STEPS, STATE = 1, 1, 300, ("mean", "luck")
MARK = np.loadtxt(Path(__file__).with_name("mark.txt"), dtype=int, ndmin=1)[0]

def start(state):
    state.luck = uniform(state, 0, 1)

def sense(state, inputs):
    if state.luck > 0.99 and state.mean > 0.3:
        inputs[0] = math.nan if state.mean + (STEPS - state.tick) / STEPS * 0.5 > 0.6 else 1e39

def step(state, outputs):
    state.mean += outputs[0] / STEPS
    while state.mean < -0.6:
        state.luck = uniform(state, 0, 1)
    return False

def score(state):
    return math.nan if state.luck > 0.99 and -0.55 < state.mean < -0.3 else MARK / 100
"""
# The bias of the output node, for each.
SOUND, NAN_INPUT, HUGE_INPUT, NAN_SCORE, ENDLESS = 50, 100, 70, 27, 0


@pytest.fixture
def moody(evolver):
    Path("moody_task.py").write_text(MOODY)
    Path("mark.txt").write_text("20")
    return task_with(task=api.load_task("moody_task.py"), network={"model": "gasnet"})


def genome_of(task, bias):
    species = task.species
    gene = [(IDLE | {"bias": bias}).get(name, 0) for name in species.layout.variables]
    return species.with_genes(np.array([gene] * species.layout.least))


def test_compiled_code_follows_the_data_that_its_file_reads(moody):
    assert api.evaluate(genome_of(moody, SOUND), trials=16).mean_score == pytest.approx(0.2)
    Path("mark.txt").write_text("90")
    api.load_task("moody_task.py")
    assert api.evaluate(genome_of(moody, SOUND), trials=16).mean_score == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("bias", "message"),
    [
        (NAN_INPUT, "line 12: sense should give numbers that are finite"),
        (HUGE_INPUT, "line 12: sense should give numbers that are finite"),
        (NAN_SCORE, "line 22: score should return a number that is finite in float32, not nan"),
    ],
)
def test_a_rare_nan_in_a_task_ends_all_that_scores_or_traces(moody, bias, message):
    genome = genome_of(moody, bias)
    lab = moody.lab(genome, 2)
    for measure in (
        lambda: api.evaluate(genome, trials=1000),
        lambda: lab.usual_scores(1000),
        lambda: list(lab.traces(lab.trials(1000))),
    ):
        with pytest.raises(api.UserError, match=rf"^moody_task\.py, {message}"):
            measure()


# A level grows by a factor at each step, so it overflows only long after the few steps of a try-out.
SWELLING = """\
def step(network, inputs, last, new):
    for node in network.nodes:
        new.level[node.id] = last.level[node.id] * 1000.0 + 1.0
"""


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_network_that_leaves_the_finite_numbers_is_refused(evolver):
    Path("swelling_net.py").write_text(SWELLING)
    genome = genome_of(task_with(task="pattern", network={"model": api.load_network("swelling_net.py")}), SOUND)
    brain = api.Brain(genome)
    for measure in (lambda: api.evaluate(genome), lambda: [brain.step([]) for _ in range(20)]):
        with pytest.raises(api.UserError, match=r"^swelling_net\.py, line 1: step should give every node a finite"):
            measure()


def test_a_nan_from_a_users_decode_is_refused(evolver):
    Path("hollow_net.py").write_text(
        "from protocol.networks import gasnet\n"
        "def decode(genes, plan):\n"
        "    network = gasnet.decode(genes, plan)\n"
        "    network.nodes[0].bias = float('nan') if len(genes) < 9 else 0\n"
        "    return network\n"
    )
    genome = genome_of(task_with(network={"model": api.load_network("hollow_net.py")}), SOUND)
    with pytest.raises(api.UserError, match=r"^hollow_net\.py, line 2: decode should give finite"):
        api.Brain(genome)


@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e39])
def test_a_brain_takes_only_finite_inputs(moody, value):
    with pytest.raises(api.UserError, match="should be finite"):
        api.Brain(genome_of(moody, SOUND)).step([value])


# It presses Ctrl-C once whenever the task has stalled. Each stuck thread runs on, so this has a process of its own.
IMPATIENT = """
import os, signal, sys
import evolver
from evolver.cli import main
from protocol.user_code import watchdog

def press_ctrl_c():
    signal.raise_signal(signal.SIGINT) if os.name == "nt" else os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
watchdog.PATIENCE_S = 0.2
watchdog.on_stall(lambda seems_stuck: seems_stuck and press_ctrl_c())
for words in sys.argv[1:]:
    sys.argv = ["evolver", *words.split(), "--task", "moody_task.py"]
    try:
        main()
    except SystemExit as ending:
        print("exit", ending.code, file=sys.stderr)
try:
    evolver.evaluate("endless.msgpack", trials=16)
except KeyboardInterrupt as interrupt:
    print(interrupt, file=sys.stderr)
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="Windows can't send Ctrl-C to one process")
def test_ctrl_c_ends_an_endless_loop(moody):
    api.save(genome_of(moody, ENDLESS), "endless.msgpack")
    commands = ["run --seed 1 --from endless.msgpack --workers 1", "report endless.msgpack --workers 1"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", IMPATIENT, *commands], capture_output=True, text=True, timeout=300, env=environment
    )
    said = [line for line in done.stderr.splitlines() if line and not line.startswith("Compiling")]
    stuck = "interrupted; the code in moody_task.py seems stuck in an endless loop"
    assert (done.returncode, said) == (0, [f"evolver: {stuck}", "exit 130"] * 2 + [stuck])


def test_a_run_that_sticks_after_ctrl_c_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(watchdog, "PATIENCE_S", 0.1)
    released = threading.Event()
    with first_signal_asks():
        signal.raise_signal(signal.SIGINT)
        assert watchdog.watched([lambda: time.sleep(0.3)], "slow.py", progress=time.monotonic) == [None]
        with pytest.raises(KeyboardInterrupt, match=r"stuck\.py seems stuck"):
            watchdog.watched([lambda: released.wait(30)], "stuck.py")
    released.set()


# Each collection lets the watched thread run on, and that thread's stack is always growing or shrinking.
BUSY_COLLECTOR = """
import gc, threading, time
from protocol.user_code import watchdog

def descend(depth):
    return descend(depth - 1) if depth else time.sleep(0.0001)

def job():
    for _ in range(300):
        descend(600)
        time.sleep(0.0001)
    return "done"

def yield_to_the_job(phase, details):
    if threading.current_thread() is threading.main_thread():
        time.sleep(0.0001)

watchdog._LOOK_EVERY_S = 0.0001
gc.set_threshold(3)
gc.callbacks.append(yield_to_the_job)
print(watchdog.watched([job], "deep.py"), gc.isenabled())
"""


def test_watching_a_busy_thread_never_crashes_python():
    done = subprocess.run([sys.executable, "-c", BUSY_COLLECTOR], capture_output=True, text=True, cwd=ROOT, timeout=120)
    assert (done.returncode, done.stdout) == (0, "['done'] True\n")
