"""Recorded steps, loss scaling, and steps in pieces.

On the CPU, torch's tracer stands in for a CUDA graph: it too freezes every Python number, and
refuses to read a tensor's value.
"""

import pytest
import torch
from helpers import DARTS_V2, colour_arrays, needs_gpu
from torch.fx.experimental.proxy_tensor import make_fx

from hesm.cells import Stack
from hesm.cells.nn import Parts
from hesm.data import find, load
from hesm.nn import Recipe
from hesm.nn.layers import Network
from hesm.training import BatchLoader, Device, Effort, capture, train
from hesm.training.step import Step
from hesm_darts.space import DartsSpace

SPACE = DartsSpace()
RECIPES = [{}, {"optimizer": "sgd"}, {"drop_path": 0.3, "auxiliary_weight": 0.4}]


def trained(device, recipe, precision="fp32", steps=capture.MIN_STEPS):
    loader = BatchLoader(load(find(colour_arrays(10, (6, 6)))), Device.choose(device, precision))
    genotype = SPACE.parse(DARTS_V2.replace("sep_conv_3x3", "max_pool_3x3"))
    stack = Stack(3, 2, 3, auxiliary="auxiliary_weight" in recipe)
    network = SPACE.stack_cells(genotype, stack, Parts(device=device))
    done = train(network, loader, Recipe(batch_size=8, **recipe), Effort(steps), 0)
    return done.loss, [each.detach() for each in network.parameters()]


@pytest.mark.filterwarnings("error:Training without")
@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recorded_training_ends_as_an_eager_one(recipe, monkeypatch):
    eager, replays = trained("cpu", recipe), []

    def trace(work, place):
        graph = make_fx(work)()
        return lambda: replays.append(torch.no_grad()(graph)())

    monkeypatch.setitem(capture.RECORDERS, "cpu", trace)
    torch.testing.assert_close(trained("cpu", recipe), eager)
    assert len(replays) == capture.MIN_STEPS - capture.EAGER_STEPS


@pytest.mark.filterwarnings("error:Training without")
def test_a_small_start_is_recorded_apart_from_the_rest(monkeypatch):
    eager, recordings = trained("cpu", {"small_start": 0.5}), []

    def trace(work, place):
        recordings.append(make_fx(work)())
        return torch.no_grad()(recordings[-1])

    monkeypatch.setitem(capture.RECORDERS, "cpu", trace)
    torch.testing.assert_close(trained("cpu", {"small_start": 0.5}), eager)
    assert len(recordings) == 2


def refuses(work, place):
    raise RuntimeError("cannot record")


def does_nothing(work, place):
    work()
    return lambda: None


@pytest.mark.parametrize("record", [refuses, does_nothing])
def test_a_bad_recording_is_found_out_and_leaves_no_trace(record, monkeypatch):
    eager = trained("cpu", {})
    monkeypatch.setitem(capture.RECORDERS, "cpu", record)
    with pytest.warns(UserWarning, match="without a CUDA graph"):
        torch.testing.assert_close(trained("cpu", {}), eager, rtol=0, atol=0)


@needs_gpu
@pytest.mark.filterwarnings("error:Training without")
@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_a_cuda_graph_is_trusted_and_learns_as_well(recipe, precision):
    captured, _ = trained("cuda", recipe, precision, steps=60)
    eager, _ = trained("cuda", recipe | {"capture": False}, precision, steps=60)
    assert captured == pytest.approx(eager, rel=0.1)


@needs_gpu
def test_the_host_never_waits_within_a_step():
    loader, recipe = (
        BatchLoader(load(find(colour_arrays())), Device.choose("cuda")),
        Recipe(drop_path=0.1),
    )
    network = SPACE.stack_cells(SPACE.parse(DARTS_V2), Stack(3, 4, 3), Parts(device="cuda"))
    step, batches = Step(loader.device, recipe), loader.training(recipe, 0)
    step(network, *next(batches))
    before = step.totals.clone()
    torch.cuda.set_sync_debug_mode("error")
    try:
        step.schedule(0.5, 0)
        step(network, *next(batches))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert step.totals[0] > before[0]


class Linear(Network):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(4, 2))

    def forward(self, images):
        return images @ self.weight


def after_steps(images, precision="fp32", pieces=1, steps=1):
    network, step = Linear(), Step(Device.choose("cpu", precision), Recipe(optimizer="sgd"), pieces)
    step.schedule(0.1, 0)
    for _ in range(steps):
        step(network, images, torch.arange(len(images)) % 2)
    return network.weight.detach(), step.totals


def test_uneven_pieces_give_the_whole_batchs_update():
    images = torch.randn(7, 4, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(after_steps(images, pieces=3), after_steps(images))


def test_fp16_neither_loses_small_gradients_nor_dies_of_large_ones():
    small = torch.eye(4) * 1e-7
    assert after_steps(small, "fp16")[0].abs().min() > 0
    large = torch.eye(4) * 2000
    assert not after_steps(large, "fp16")[0].any()
    weight, _ = after_steps(large, "fp16", steps=5)
    assert weight.isfinite().all() and weight.any()
