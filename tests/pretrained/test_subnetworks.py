"""The networks that are cut out of backbones, and the heads that are fitted to them."""

from types import SimpleNamespace

import numpy as np
import pytest
import timm
import torch
from helpers import colour_arrays, context_for, write_backbone
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import hesm
from hesm.core import derive_rng
from hesm.data import Shape, find, load, load_at
from hesm.nn.building import build_network, count_cost
from hesm.probes import interleave_classes, ridge
from hesm.training import BatchLoader, Device
from hesm_pretrained.architecture import POOLINGS, Subnetwork, parse_subnetwork
from hesm_pretrained.fusing import ConvNorm
from hesm_pretrained.probing import pool_every_cut
from hesm_pretrained.space import PretrainedSpace
from hesm_pretrained.tuning import Contender, choose

OBLONG_GREY = Shape(40, 70, 1)


@pytest.fixture
def space(backbones):
    return PretrainedSpace(backbones=backbones, sizes=[32, 48], prune=True)


def build(space, subnetwork, shape):
    spec = space.network(subnetwork, context_for(space, shape, classes=3))
    return build_network(spec, 3), spec


@pytest.mark.parametrize("name", ["test_efficientnet", "test_resnet", "test_convnext", "test_vit"])
@torch.no_grad()
def test_an_uncut_network_has_the_features_of_timms_own(name):
    folder = write_backbone(name, name)
    space, original = (
        PretrainedSpace(backbones=folder),
        timm.create_model(f"local-dir:{folder}", True),
    )
    blocks = len(space.backbone(name).blocks)
    network, _ = build(space, Subnetwork(name, 160, blocks), Shape(160, 160, 3))
    images = torch.randn(2, 3, 160, 160)
    assert blocks >= 4
    torch.testing.assert_close(
        network[:-2](images), original.eval().forward_features(images), atol=1e-3, rtol=1e-3
    )


def test_tuning_gives_timms_gradients_and_keeps_them_channels_last():
    name = "mobilenetv3_small_050"
    folder = write_backbone(name, name)
    network, _ = build(
        PretrainedSpace(backbones=folder), Subnetwork(name, 64, 12), Shape(64, 64, 3)
    )
    original, strides = timm.create_model(f"local-dir:{folder}", True).double(), []

    def watch(layer, inputs, output):
        output.register_hook(lambda gradient: strides.append(gradient.stride(1)))

    for each in network.modules():
        if isinstance(each, ConvNorm):
            each.register_forward_hook(watch)
    images = torch.randn(4, 64, 64, 3, dtype=torch.float64).permute(0, 3, 1, 2)
    network.train().double()[:-1](images).square().sum().backward()
    original.forward_features(images).mean((2, 3)).square().sum().backward()
    torch.testing.assert_close(next(network.parameters()).grad, original.conv_stem.weight.grad)
    assert set(strides) == {1}


def test_changing_a_network_leaves_the_next_one_as_it_was(space):
    part = Subnetwork("conv", 32, len(space.backbone("conv").blocks), inner=50)
    first, second = (build(space, part, OBLONG_GREY)[0].state_dict() for _ in range(2))
    assert not {x.data_ptr() for x in first.values()} & {x.data_ptr() for x in second.values()}


@pytest.mark.parametrize("name", ["conv", "vit"])
@torch.no_grad()
def test_a_grey_image_gives_the_features_of_its_copy_in_three_colours(space, name):
    grey, colour = (build(space, Subnetwork(name, 32, 3), Shape(32, 32, x))[0] for x in (1, 3))
    images = torch.randn(2, 1, 32, 32)
    expected = colour[:-1](images.repeat(1, 3, 1, 1))
    torch.testing.assert_close(grey[:-1](images), expected, atol=1e-3, rtol=1e-3)


def test_costs_are_those_that_torch_counts(space):
    rng = derive_rng(0, "costs")
    for each in (space.mutate(space.sample(rng), rng) for _ in range(12)):
        spec = space.network(each, context_for(space, OBLONG_GREY, classes=3))
        assert spec.cost() == count_cost(spec, 3), each
        assert spec.input.width > spec.input.height


@pytest.mark.parametrize("name", ["conv", "vit"])
def test_fewer_channels_and_a_skipped_block_each_cost_less(space, name):
    backbone = space.backbone(name)
    whole = Subnetwork(name, 48, len(backbone.blocks))
    smaller = [whole._replace(inner=50), *(whole._replace(skipped=(x,)) for x in backbone.residual)]
    full, *costs = (build(space, each, OBLONG_GREY)[1].cost() for each in (whole, *smaller))
    assert all(each.params < full.params and each.flops < full.flops for each in costs)


@pytest.mark.parametrize("name", ["conv", "vit"])
@torch.no_grad()
def test_one_pass_gives_every_cut_the_features_of_its_own_network(space, name):
    catalogue, body = find(colour_arrays()), Subnetwork(name, 32, 0, inner=75)
    backbone, images = space.backbone(name), np.arange(5)
    data = load_at(catalogue, load(catalogue), Shape(32, 32, 3))
    loader = BatchLoader(data, Device.choose("cpu", "fp32"))
    pooled = pool_every_cut(backbone, body, loader, images)
    assert list(pooled) == list(backbone.cuts)
    for cut, parts in pooled.items():
        network, _ = build(space, body._replace(blocks=cut, pooling="mean+std"), data.shape)
        expected = network[:-1](next(loader.plain(images, 5))[0])
        torch.testing.assert_close(torch.cat([*parts.values()], 1), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("width", [5, 60])
def test_held_out_logits_are_those_of_a_head_that_never_saw_the_image(width, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", [0.3])
    monkeypatch.setattr(ridge, "SCALES", [1.0])
    rng = np.random.default_rng(width)
    labels = rng.permutation(np.repeat([0, 1, 2], [15, 10, 5]))
    features, weights = (
        rng.normal(labels[:, None], size=(30, width)),
        1 / np.bincount(labels)[labels],
    )
    data = SimpleNamespace(labels=labels, classes="abc", weights=lambda images: weights)
    fitted = ridge.fit_ridge(torch.tensor(features), data, np.arange(30))

    inputs = (features - fitted.mean.numpy()) / fitted.variance.sqrt().numpy()
    targets, weights = np.eye(3)[labels], weights / weights.mean()
    for image in range(30):
        rest = np.arange(30) != image
        head = Ridge(0.3 * width).fit(inputs[rest], targets[rest], weights[rest])
        assert head.predict(inputs[[image]])[0] == pytest.approx(fitted.held_out[image], abs=1e-3)
    whole = Ridge(0.3 * width).fit(inputs, targets, weights).predict(inputs)
    assert fitted.logits(torch.tensor(features).float()).numpy() == pytest.approx(whole, abs=1e-3)


@pytest.mark.parametrize("count", [200, 2000])
def test_a_head_is_sound_on_features_that_repeat_each_other(count):
    """As those of a tuned network do, when it has learned its training images."""
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=count)
    factors = np.eye(3, 6)[labels] * 9 + rng.normal(size=(count, 6))
    features = torch.tensor(factors @ rng.normal(size=(6, 600))).float()
    data = SimpleNamespace(labels=labels, classes="abc", weights=lambda x: np.ones(count))
    fitted = ridge.fit_ridge(features, data, np.arange(count))
    gaps = (fitted.logits(features) - fitted.held_out).abs()
    assert gaps.mean() < 0.02 * fitted.held_out.abs().mean()


@given(st.lists(st.integers(0, 4), min_size=1, max_size=40), st.integers(1, 40))
def test_any_first_few_images_are_as_even_as_their_classes_allow(labels, count):
    labels = np.array(labels)
    order = interleave_classes(SimpleNamespace(labels=labels), np.arange(len(labels)))
    assert sorted(order) == list(range(len(labels)))
    taken, available = (
        np.bincount(labels[order[:count]], minlength=5),
        np.bincount(labels, minlength=5),
    )
    assert (taken >= np.minimum(taken.max() - 1, available)).all()


@given(
    st.text("ab_. (é", min_size=1).filter(lambda x: x == " ".join(x.split())),
    st.integers(1, 2048),
    st.sampled_from(POOLINGS),
    st.integers(10, 100),
    st.sets(st.integers(1, 12)),
)
def test_text_and_back(name, size, pooling, inner, skipped):
    subnetwork = Subnetwork(name, size, 12, pooling, inner, tuple(sorted(skipped)))
    assert parse_subnetwork(str(subnetwork)) == subnetwork


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("conv(size=32, blocks=9, pooling=mean)", "can be cut after 2 to 5 blocks"),
        ("conv(size=32, blocks=3, pooling=mean, skip=4)", "not among its blocks"),
        ("conv(size=32)", "such as mobilenetv3"),
    ],
)
def test_a_network_that_the_backbone_lacks_is_refused(space, text, says):
    with pytest.raises(hesm.InputError, match=says):
        build(space, space.parse(text), OBLONG_GREY)


def test_finalists_differ_in_kind_unless_a_kind_is_hopeless(space):
    def finalists(*losses):
        networks = [Subnetwork("conv", 32, 4), Subnetwork("conv", 32, 3), Subnetwork("vit", 32, 4)]
        ranking = [
            SimpleNamespace(
                architecture=each,
                level=0,
                metrics={"ranking_loss": loss},
                costs={"flops": each.blocks},
            )
            for each, loss in zip(networks, losses, strict=True)
        ]
        return [(each.backbone, each.blocks) for each in space.finalists(ranking, 2)]

    assert finalists(0.1, 0.11, 0.15) == [("conv", 4), ("vit", 4)]
    assert finalists(0.1, 0.101, 0.15) == [("conv", 3), ("vit", 4)]
    assert finalists(0.1, 0.11, 0.3) == [("conv", 4)]


@pytest.mark.parametrize(("error", "winner"), [(0.01, "vit"), (0.03, "conv")])
def test_a_dearer_finalist_wins_only_by_more_than_its_standard_error(space, error, winner):
    ranking = [
        SimpleNamespace(
            architecture=name,
            level=level,
            metrics={"ranking_loss": loss, "ranking_error": error},
            costs={"flops": flops},
        )
        for name, level, loss, flops in [("vit", 1, 0.1, 9), ("conv", 1, 0.12, 2), ("x", 0, 0, 1)]
    ]
    assert space.finalists(ranking, 1) == [winner]


def test_the_error_of_a_brier_loss_is_its_spread_over_samples():
    data, rng = load(find(colour_arrays(100))), torch.Generator().manual_seed(0)
    truth = torch.eye(3)[data.labels[data.train]]
    draws = (1.5 * truth + torch.randn(truth.shape, generator=rng) for _ in range(100))
    losses, errors = np.transpose([ridge.brier_loss_and_error(x, data, data.train) for x in draws])
    assert errors.mean() == pytest.approx(losses.std(), rel=0.2)


@pytest.mark.parametrize(("mistakes", "is_tuned"), [(0, True), (1, True), (5, False)])
def test_tuning_is_undone_only_if_it_clearly_does_harm(mistakes, is_tuned):
    data = load(find(colour_arrays(100)))
    right = torch.eye(3)[data.labels[data.validation]]
    worse = torch.cat([right[:mistakes].roll(1, dims=1), right[mistakes:]])
    contenders = [
        Contender(ridge.brier_loss(x, data, data.validation), x, {}, x is worse, False)
        for x in (right, worse)
    ]
    assert choose(contenders, data, data.validation).is_tuned == is_tuned


def test_a_finalist_gives_up_no_accuracy_for_a_cheaper_pooling(space):
    networks = [Subnetwork("conv", 32, *x) for x in ((4, "std"), (3, "mean+std"), (3, "mean"))]
    ranking = [
        SimpleNamespace(architecture=x, level=0, metrics={"ranking_loss": 1}, costs={"flops": y})
        for x, y in zip(networks, (400, 301, 300), strict=True)
    ]
    assert space.finalists(ranking, 2) == [networks[1]]


def test_a_search_begins_with_one_network_of_each_kind(space):
    first = space.first_candidates()
    assert [space.backbone(each.backbone).is_transformer for each in first] == [False, True]
    assert all(each.size in space.sizes_of(each.backbone) for each in first)
