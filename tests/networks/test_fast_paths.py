"""Each fast path gives the outputs and gradients of torch's own layers."""

import copy

import numpy as np
import pytest
import torch
from helpers import DEVICES
from hypothesis import example, given
from hypothesis import strategies as st
from torch import nn

from hesm.cells import Stack
from hesm.cells.nn import OPERATIONS, Parts
from hesm.nn.layers import Conv3x3, Folding
from hesm.nn.layers.depthwise import AveragePool, Depthwise
from hesm.nn.layers.norm import BatchNorm
from hesm_darts.space import DartsSpace

SPACE = DartsSpace()
FP32, BF16 = (torch.float32, 1e-4), (torch.bfloat16, 3e-2)
precisions = st.sampled_from([FP32, BF16])
shapes = st.tuples(st.integers(1, 4), st.integers(2, 20), st.integers(1, 20), st.integers(1, 17))


def assert_alike(ours, theirs, shape, precision):
    torch.manual_seed(0)
    dtype, tolerance = precision
    x = (3 + torch.randn(shape)).to(dtype, memory_format=torch.channels_last).requires_grad_()
    with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
        fast = ours(x)
    plain = theirs(x.float().contiguous())
    upstream = torch.randn_like(fast)
    got = torch.autograd.grad(fast, (x, *ours.parameters()), upstream)
    expected = torch.autograd.grad(plain, (x, *theirs.parameters()), upstream.float())
    for mine, reference in zip((fast, *got), (plain, *expected), strict=True):
        assert (mine - reference).norm() <= tolerance * reference.norm()
    return type(fast.grad_fn).__name__


@given(st.sampled_from([3, 5, 7]), st.integers(1, 2), st.integers(1, 2), shapes, precisions)
@example(5, 1, 1, (3, 5, 9, 6), FP32)
@example(5, 1, 2, (2, 16, 16, 16), BF16)
@example(3, 1, 2, (2, 7, 8, 10), FP32)
def test_depthwise(size, stride, dilation, shape, precision):
    ours, channels = Depthwise(shape[1], size, stride, dilation), shape[1]
    theirs = nn.Conv2d(channels, channels, size, stride, ours.padding, dilation, channels, False)
    theirs.load_state_dict(ours.state_dict())
    assert_alike(ours, theirs, shape, precision)


@given(st.sampled_from([3, 5]), st.integers(1, 2), shapes, precisions)
def test_average_pool(size, stride, shape, precision):
    theirs = nn.AvgPool2d(size, stride, size // 2, count_include_pad=False)
    assert_alike(AveragePool(size, stride), theirs, shape, precision)


@given(st.integers(1, 19), st.integers(1, 19), st.integers(42, 50), st.integers(42, 50))
@example(16, 16, 48, 128)
def test_winograd(height, width, inputs, outputs):
    ours, theirs = Conv3x3(inputs, outputs), nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    theirs.load_state_dict(ours.state_dict())
    shape = 2 + 1024 // (height * width), inputs, height, width
    assert assert_alike(ours, theirs, shape, (torch.float32, 1e-3)) == "_WinogradBackward"


def test_winograd_is_not_used_in_16_bits():
    x = torch.randn(16, 64, 8, 8).contiguous(memory_format=torch.channels_last).requires_grad_()
    with torch.autocast("cpu"):
        assert Conv3x3(64, 64)(x).grad_fn.name() == "ConvolutionBackward0"


def test_winograd_in_chunks_and_with_batch_norm_folded_in():
    layers = Folding(Conv3x3(64, 96), nn.BatchNorm2d(96)).eval()
    nn.init.normal_(layers[1].bias)
    x = torch.randn(301, 64, 5, 14).contiguous(memory_format=torch.channels_last)
    with torch.inference_mode():
        fast = layers(x)
    plain = layers(x.contiguous())
    assert not torch.equal(fast, plain) and (fast - plain).norm() < 1e-5 * plain.norm()
    assert_alike(layers[0], copy.deepcopy(layers[0]), x.shape, FP32)


@given(st.integers(2, 40).filter(lambda x: x % 16), precisions)
def test_batch_norm(channels, precision):
    ours, theirs = BatchNorm(channels), nn.BatchNorm2d(channels)
    for each in ours.parameters():
        nn.init.normal_(each)
    theirs.load_state_dict(ours.state_dict())
    assert assert_alike(ours, theirs, (32, channels, 16, 16), precision) == "_NormaliseBackward"
    torch.testing.assert_close(ours.running_mean, theirs.running_mean)
    torch.testing.assert_close(ours.running_var, theirs.running_var)


@pytest.mark.parametrize("name", sorted(set(OPERATIONS) - {"none"}))
@pytest.mark.parametrize("stride", [1, 2])
def test_gradients_stay_channels_last(name, stride):
    x = torch.randn(2, 4, 9, 8).contiguous(memory_format=torch.channels_last).requires_grad_()
    output = Parts().operation("", name, 4, stride)(x)
    (gradient,) = torch.autograd.grad(output, x, torch.randn_like(output))
    assert gradient.is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(3))
def test_whole_networks(device, seed):
    genotype = SPACE.sample(np.random.default_rng(seed))
    generator = torch.Generator().manual_seed(seed)
    images = torch.randn(4, 3, 13 + seed, 12, generator=generator).to(device, torch.float64)
    fast = SPACE.stack_cells(genotype, Stack(4, 4, 3), Parts(device=device)).double()
    plain = copy.deepcopy(fast).to(memory_format=torch.contiguous_format)
    entrants = (fast, images.contiguous(memory_format=torch.channels_last)), (plain, images)
    results = []
    for network, batch in entrants:
        logits = network(batch)
        results.append([logits, *torch.autograd.grad(logits.square().sum(), network.parameters())])
    torch.testing.assert_close(*results)
    with torch.inference_mode():
        folded = fast.eval()(entrants[0][1])
    torch.testing.assert_close(folded, plain.eval()(images))
