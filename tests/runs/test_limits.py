import re
from pathlib import Path

import onnx
import pytest
from helpers import QUICK, QUICK_OPTIONS, trial_rows

import hesm
from hesm.nn import NetworkOptions
from hesm.data import Shape
from hesm.cells.sizes import LADDER, SPEEDS, largest_size
from hesm.shipping import runtime

FREE_SIZE = QUICK | {"options": {k: v for k, v in QUICK_OPTIONS.items() if "network" not in k}}


def test_a_cap_on_parameters_holds_for_every_trial_and_the_exported_file(photos):
    result = hesm.search(photos, max_params="15k", **FREE_SIZE)
    assert all(5000 < int(row["params"]) <= 15_000 for row in trial_rows(result.folder))
    graph = onnx.load(hesm.export(result.folder, "a.onnx").path).graph
    assert sum(onnx.numpy_helper.to_array(each).size for each in graph.initializer) <= 15_000


def test_a_cap_on_flops_holds_and_retraining_keeps_the_size(photos):
    result = hesm.search(photos, max_flops="300k", **FREE_SIZE)
    assert all(int(row["flops"]) <= 300_000 for row in trial_rows(result.folder))
    assert hesm.train(result.folder, epochs=1, tracking=False).best.flops == result.best.flops
    wider = hesm.train(result.folder, epochs=1, channels=32, tracking=False)
    assert "the limit is 300,000" in wider.notes[0]


def test_an_impossible_cap_is_refused_with_the_smallest_size_which_then_works(photos):
    with pytest.raises(hesm.InputError, match=r"The smallest.*has [\d,]+ parameters") as refusal:
        hesm.search(photos, max_params=100, **FREE_SIZE)
    assert not Path("runs").exists()
    smallest = int(re.search(r"has ([\d,]+)", str(refusal.value))[1].replace(",", ""))
    assert hesm.search(photos, max_params=smallest, **FREE_SIZE).best.params <= smallest


def test_candidates_that_are_too_slow_are_not_trained(photos, monkeypatch):
    def latency(space, genotype, stack, size):
        return stack.channels * sum("conv" in x.operation for cell in genotype for x in cell.edges)

    monkeypatch.setattr(runtime, "latency", latency)
    result = hesm.search(photos, max_latency=65, **FREE_SIZE | {"trials": 8})
    channels = result.best.latency / result.best.architecture.count("conv")
    assert result.measured == 8
    assert all(x["architecture"].count("conv") * channels <= 65 for x in trial_rows(result.folder))


def test_latency_is_timed_in_onnx_runtime(photos):
    assert 0 < hesm.search(photos, max_latency="10s", **QUICK).best.latency < 10
    with pytest.raises(hesm.InputError, match="has a latency of"):
        hesm.search(photos, max_latency="0.1us", **QUICK)


@pytest.mark.parametrize(
    ("native", "image", "stride"),
    [
        ((8, 8), (8, 8), 1),
        ((28, 28), (28, 28), 2),
        ((300, 400), (55, 74), 4),
        ((20, 900), (10, 429), 4),
    ],
)
def test_large_images_keep_their_shape_and_get_a_stem_that_shrinks_them(native, image, stride):
    size = largest_size(Shape(*native, 3), NetworkOptions(), SPEEDS["cpu"], 64, step_seconds=0)
    assert (size.image, size.stem_stride) == (image, stride)


def test_a_larger_budget_gets_a_larger_network():
    scales = [
        largest_size(Shape(32, 32, 3), NetworkOptions(), SPEEDS["cpu"], 64, seconds).scale
        for seconds in (0.01, 0.07, 10)
    ]
    assert scales == [LADDER[0], LADDER[3], LADDER[-1]]
