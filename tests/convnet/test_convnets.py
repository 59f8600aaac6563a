from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import DEVICES, colour_arrays
from hypothesis import given
from hypothesis import strategies as st

import hesm
from hesm.core import derive_rng
from hesm.data import Shape, find, load
from hesm.nn import Brief, Context, NetworkOptions, Recipe
from hesm.nn.building import build_network, count_cost
from hesm.training import BatchLoader, Device, Effort, evaluate, recalibrate, train
from hesm.training.speed import nominal_step_seconds
from hesm_convnet.architecture import PLAIN, Convnet, ConvStage, parse_convnet
from hesm_convnet.geometry import workload
from hesm_convnet.network import whitening_weights
from hesm_convnet.space import ConvnetSpace

stages = st.builds(
    ConvStage, st.integers(1, 24), st.integers(1, 3), st.sampled_from([3, 5, 7]), st.booleans()
)
convnets = st.builds(
    Convnet,
    st.integers(1, 48),
    st.sampled_from([1, 2, 4]),
    st.lists(stages, min_size=1, max_size=6).map(tuple),
    st.sampled_from(["max", "stride"]),
    st.booleans(),
    st.sampled_from(["max", "mean"]),
)
shapes = st.builds(Shape, st.integers(1, 50), st.integers(1, 50), st.sampled_from([1, 3]))


def context_of(shape, classes=10, **recipe):
    return Context(classes, shape, Recipe(**recipe), NetworkOptions()).with_size(np.inf)


@given(convnets)
def test_text_gives_the_network_back_however_it_is_spaced_or_cased(convnet):
    text = str(convnet)
    assert parse_convnet(text) == parse_convnet(text.upper().replace(",", " ,\n")) == convnet


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("32x2", "0x2", "such as"),
        ("32x2", "32x2k4", "such as"),
        ("32x2+", "+", "such as"),
        ("stem=1", "stem=3", "such as"),
        ("32x2", "9999x2", "2,048 channels"),
        ("32x2", "8x1+8x1+8x1+8x1+8x1", "6 stages"),
    ],
)
def test_other_text_is_refused(old, new, reason):
    with pytest.raises(hesm.InputError, match=reason):
        parse_convnet(str(PLAIN).replace(old, new))


@given(convnets, shapes)
def test_any_network_trains_on_any_image_and_costs_what_torch_counts(convnet, shape):
    spec = ConvnetSpace().network(convnet, context_of(shape))
    assert spec.cost() == count_cost(spec, 10)
    network, images = build_network(spec, 10).train(), torch.randn(2, *spec.input)
    network(images.permute(0, 3, 1, 2)).sum().backward()
    assert all(x.grad.isfinite().all() for x in network.parameters() if x.requires_grad)


def test_the_workload_is_about_that_of_the_built_network():
    space, context = ConvnetSpace(), context_of(Shape(32, 32, 3))
    for each in (space.sample(derive_rng(seed, "sample")) for seed in range(5)):
        counted = nominal_step_seconds(space, each, context, Device.choose("cpu"))
        work = workload(each, context.image)._replace(weights=0)
        assert work.step_seconds(64) == pytest.approx(counted, rel=0.05)


@given(convnets, st.integers(0, 99))
def test_a_mutant_differs_in_one_field(convnet, seed):
    mutant = ConvnetSpace(sizes=[16, 32]).mutate(convnet, derive_rng(seed, "mutation"))
    assert sum(a != b for a, b in zip(convnet, mutant, strict=True)) == 1


def test_the_stem_whitens_patches():
    noise = np.random.default_rng(0).normal(size=(200, 12, 12, 3))
    smooth = 128 + 20 * (noise + np.roll(noise, 1, axis=1) + noise[..., :1])
    data = load(find((smooth.clip(0, 255).astype(np.uint8), np.arange(200) % 2)))
    loader = BatchLoader(data, Device.choose("cpu"))
    weight = whitening_weights(PLAIN, loader)["0.weight"]
    images, _ = next(loader.plain(data.train, 200))
    outputs = torch.conv2d(images, weight).transpose(0, 1).flatten(1)
    assert torch.equal(outputs[:12], -outputs[12:])
    assert torch.allclose(outputs[:12].cov(), torch.eye(12), atol=0.1)


@pytest.mark.parametrize("device", DEVICES)
def test_training_learns_and_keeps_the_kernels_norms(device):
    data, small = load(find(colour_arrays(20))), PLAIN.widened(0.25)._replace(shortcuts=True)
    spec = ConvnetSpace().network(small, context_of(data.shape, 3, batch_size=16))
    loader = BatchLoader(data, Device.choose(device))
    network = build_network(spec, 3).to(device)
    stem = network[0].weight.clone()
    train(network, loader, spec.recipe, Effort(40), seed=0)
    recalibrate(network, loader)
    assert evaluate(network, loader, data.validation).score == 1
    assert torch.equal(network[0].weight, stem)
    for kernel in (x for x in network.parameters() if x.ndim == 4 and x.requires_grad):
        assert kernel.norm().item() == pytest.approx(len(kernel) ** 0.5, rel=0.02)


def test_a_training_starts_on_smaller_images():
    data, sides = load(find(colour_arrays(10, (32, 40)))), []
    spec = ConvnetSpace().network(PLAIN._replace(size=40), context_of(data.shape, 3, batch_size=2))
    network = build_network(spec, 3)
    network.register_forward_pre_hook(lambda _, inputs: sides.append(inputs[0].shape[2:]))
    train(network, BatchLoader(data, Device.choose("cpu")), spec.recipe, Effort(4), seed=0)
    assert sides == [(24, 30), (24, 30), (32, 40), (32, 40)]


@pytest.mark.parametrize(("loss", "is_ahead"), [(0.95, False), (0.85, True)])
def test_only_a_clear_lead_beats_the_first_candidate(loss, is_ahead):
    rival = PLAIN.widened(2)
    ranking = [
        SimpleNamespace(architecture=each, level=0, metrics={"ranking_loss": value})
        for each, value in ((rival, loss), (PLAIN, 1.0))
    ]
    assert ConvnetSpace().finalists(ranking, 1) == [rival if is_ahead else PLAIN]


def planned(shape, images, seconds, **limits):
    context = Context(10, shape, Recipe(), NetworkOptions())
    device = Device(torch.device("cpu"), "bf16")
    brief = Brief(context, (images, 100, 100), seconds, False, limits, device, None, None)
    space = ConvnetSpace().adapt(brief)
    return space, space.network(space.start, space.default_size(context)).cost()


def test_more_time_buys_both_a_larger_network_and_more_epochs():
    plans = [planned(Shape(32, 32, 3), 45_000, seconds) for seconds in (10, 60, 600, 6000)]
    for amounts in zip(*((space.epochs, cost.params) for space, cost in plans), strict=True):
        assert list(amounts) == sorted(set(amounts))


@pytest.mark.parametrize("shape", [Shape(8, 8, 1), Shape(28, 28, 1), Shape(300, 400, 3)])
@pytest.mark.parametrize("limit", [5000, 100_000])
def test_the_first_candidate_fills_most_of_a_limit(shape, limit):
    space, cost = planned(shape, 50_000, 600, params=limit)
    assert 0.55 * limit < cost.params <= limit
    assert max(space.sizes) <= min((shape.height * shape.width) ** 0.5, 256)


@pytest.mark.parametrize("flops_per_second", [5e9, 1e11])
def test_the_first_candidate_fills_most_of_a_latency_on_slow_and_fast_machines(flops_per_second):
    def latency(spec):
        return 5e-5 + spec.cost().flops / flops_per_second

    context, device = (
        Context(10, Shape(32, 32, 3), Recipe(), NetworkOptions()),
        Device.choose("cpu"),
    )
    facts = context, (50_000, 100, 100), 6000, False, {"latency": 1e-3}, device, None, None
    space = ConvnetSpace().adapt(Brief(*facts, time_latency=latency))
    assert 5e-4 < latency(space.network(space.start, space.default_size(context))) < 1e-3
