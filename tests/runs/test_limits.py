import re
from pathlib import Path

import onnx
import pytest
from helpers import QUICK, QUICK_OPTIONS, events_of, trial_rows

import hesm
from hesm.data import Shape
from hesm.measurers.images import costs
from hesm.measurers.images.sizing import choose_size
from hesm.nn import Context, Recipe
from hesm_darts.space import DartsSpace

FREE_SIZE = QUICK | {"options": {k: v for k, v in QUICK_OPTIONS.items() if "network" not in k}}


@pytest.mark.slow
def test_a_cap_on_parameters_holds_for_every_trial_and_the_exported_file(photos):
    result = hesm.search(photos, max_params="15k", **FREE_SIZE | {"space": "darts"})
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
    timed = {}

    def latency(spec, classes):
        """Of the candidates, every other one is slow, which no estimate can foresee."""
        return timed.setdefault(spec.cost(), 1 + 2 * (len(timed) % 2))

    monkeypatch.setattr(costs, "time_latency", latency)
    result = hesm.search(photos, max_latency=2.5, **QUICK | {"trials": 6})
    slow = {cost.params for cost, seconds in timed.items() if seconds == 3}
    assert (result.measured, result.best.latency) == (6, 1)
    assert events_of(result.folder, "rejection")
    assert slow.isdisjoint(int(row["params"]) for row in trial_rows(result.folder))


@pytest.mark.slow
def test_latency_is_timed_in_onnx_runtime(photos):
    assert 0 < hesm.search(photos, max_latency="10s", **QUICK).best.latency < 10
    with pytest.raises(hesm.InputError, match="has a latency of"):
        hesm.search(photos, max_latency="0.1us", **QUICK)


def chosen_size(shape, is_affordable):
    space = DartsSpace()
    context = Context(10, shape, Recipe(), space.NetworkOptions())
    return choose_size(space, context, {}, is_affordable)[0]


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
    context = chosen_size(Shape(*native, 3), is_affordable=lambda architecture, size: False)
    assert (context.image[:2], context.size.stem_stride) == (image, stride)


@pytest.mark.parametrize(("most", "chosen"), [(0, (3, 16)), (170, (5, 32)), (10**6, (14, 32))])
def test_a_larger_budget_gets_a_larger_network(most, chosen):
    size = chosen_size(Shape(32, 32, 3), lambda _, x: x.size.cells * x.size.channels <= most).size
    assert (size.cells, size.channels) == chosen
