"""What every kind of network must do."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolver.cli import main
from evolver.core.evolution import Evolution
from evolver.settings.layers import task_from
from protocol.genome import unpack_genome
from protocol.networks.kind import input_places
from protocol.networks.machinery.catalogue import KINDS
from protocol.networks.machinery.plain import PlainNetwork
from tests.support.common import FINDERS, random_genome, scores, traces
from tests.support.virtual_time import Bench

pytestmark = pytest.mark.parametrize("model", KINDS)


@st.composite
def recipes(draw):
    return {
        "seed": draw(st.integers(0, 2**32)),
        "nodes": draw(st.sampled_from([5, 6, 10, 14, 14, 20, 64])),
        "wiring": draw(st.sampled_from(["segments", "points"])),
        "gas": draw(st.sampled_from([True, True, False])),
        # Coarse values make ties, zero gains and nodes on top of each other common.
        "grain": draw(st.sampled_from([1, 1, 25])),
    }


def make(model, seed, nodes, wiring, gas, grain):
    genome = random_genome(np.random.default_rng(seed), nodes, model=model, wiring=wiring, gas=gas)
    coarse = np.round(genome.array) if genome.kind.is_full else genome.array // grain * grain
    return genome.with_genes(coarse) if grain > 1 else genome


def same_bits(first, second):
    first, second = np.ascontiguousarray(first), np.ascontiguousarray(second)
    return first.dtype == second.dtype == np.float32 and first.tobytes() == second.tobytes()


@settings(max_examples=30)
@given(recipe=recipes(), pruned=st.booleans())
def test_interpreted_and_compiled_steps_give_the_same_bits(model, recipe, pruned):
    genome = make(model, **recipe)
    compiled = traces(genome, 5, pruned=pruned, trial={"ticks": 60})[-1]
    brain = PlainNetwork(genome.kind, genome.network(pruned=pruned))
    seeing, size = input_places(genome.kind, brain.network), compiled.outputs.shape[1]
    for inputs, outputs, levels in zip(compiled.inputs, compiled.outputs, compiled.levels, strict=True):
        state = brain.step(inputs[seeing])
        assert same_bits(state.output[:size], outputs)
        assert same_bits(state.level[:size], levels)


def check_pruning(genome):
    kept = genome.network().nodes
    firing, emitting = kept["id"][kept["fires"]], kept["id"][kept["trigger"] > 0]
    assert set(range(genome.plan.outputs)) <= set(firing)
    pairs = list(zip(traces(genome, 16), traces(genome, 16, pruned=True), strict=True))
    for whole, pruned in pairs:
        assert same_bits(whole.outputs[:, firing], pruned.outputs[:, firing])
        assert same_bits(whole.levels[:, emitting], pruned.levels[:, emitting])
    # The scoring kernel decodes and prunes in compiled code.
    assert scores([genome], 16)[0].tolist() == [whole.score for whole, _ in pairs]
    return len(kept)


@settings(max_examples=20)
@given(recipe=recipes())
def test_pruning_changes_no_bit_of_what_it_keeps(model, recipe):
    check_pruning(make(model, **recipe))


def test_pruning_removes_nodes_from_ordinary_genomes(model):
    if not KINDS[model].is_prunable:
        pytest.skip("every node of a fully connected network can reach an output")
    rng = np.random.default_rng(2)
    genomes = [random_genome(rng, model=model) for _ in range(30)]
    genomes += [finder for finder in FINDERS if finder.model == model]
    assert sum(map(check_pruning, genomes)) < 0.9 * sum(len(genome.genes) for genome in genomes)


def test_reset_forgets_everything(model):
    genome = random_genome(np.random.default_rng(3), 30, model=model)
    brain = PlainNetwork(genome.kind, genome.network())
    pixels = np.random.default_rng(4).random((20, len(brain.network.sensors) + brain.noise_inputs))
    first = [list(brain.step(row).output) for row in pixels]
    brain.reset()
    assert [list(brain.step(row).output) for row in pixels] == first
    assert any(row != first[0] for row in first)


def test_the_layout_names_each_variable_once(model):
    layout = random_genome(np.random.default_rng(0), model=model).layout
    assert len(set(layout.variables)) == layout.width
    assert layout.nominal <= set(layout.variables)
    assert layout.fixed + (not layout.is_real) <= layout.least <= layout.most


def test_it_survives_its_file(model):
    genome = random_genome(np.random.default_rng(5), model=model, wiring="points")
    assert unpack_genome(genome.pack(), "file") == genome


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_both_searches_take_it_well_above_blind_genomes(model, preset):
    if preset == "paper" and model not in ("gasnet", "binary"):
        pytest.skip("the paper's GA knows only a layout, so two kinds stand for all")

    def success(seed):
        values = {"preset": preset, "seed": seed, "network": {"model": model}, "search": {"islands": 4}}
        evolution = Evolution(task_from(values), None, 2)
        now = next(
            now for now in evolution.generations() if now.champion.tally.success >= 0.36 or now.generation == 500
        )
        return evolution.result(now)[1].success

    # Blind genomes stay under 0.15. One short run can stall, so there are up to five.
    assert any(success(seed) > 0.3 for seed in range(5))


def test_the_controller_runs_it_and_its_recording_replays(model, tmp_path, cli):
    path = Bench().record(
        tmp_path / "kind.recording", random_genome(np.random.default_rng(6), 30, model=model), 1, ticks=30
    )
    code, out, _ = cli(main, "replay", path)
    assert (code, "ticks are bit-exact" in out) == (0, True)
