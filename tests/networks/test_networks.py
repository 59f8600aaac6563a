import numpy as np
import pytest
import torch
from helpers import DARTS_V2, context_for
from torch.utils.flop_counter import FlopCounterMode

from hesm.cells import Stack
from hesm.cells.nn import OPERATIONS, Parts
from hesm.data import Shape
from hesm.nn import Recipe
from hesm_darts.space import DartsSpace

SPACE = DartsSpace()
V2 = SPACE.parse(DARTS_V2)
AMOEBA_LIKE = SPACE.parse(
    "Genotype(normal=[('sep_conv_7x7', 0), ('none', 1), ('conv_7x1_1x7', 0), ('avg_pool_3x3', 0),"
    " ('skip_connect', 3), ('skip_connect', 3), ('sep_conv_3x3', 1), ('sep_conv_3x3', 1),"
    " ('none', 5), ('none', 0)], normal_concat=[4, 5, 6], reduce=[('conv_7x1_1x7', 0),"
    " ('skip_connect', 1), ('none', 0), ('max_pool_3x3', 2)], reduce_concat=[2, 3])"
)


@pytest.mark.parametrize(("cells", "channels", "params"), [(20, 36, 3_349_342), (8, 16, 246_106)])
def test_darts_v2_has_the_reference_implementations_parameters(cells, channels, params):
    recipe = Recipe(auxiliary_weight=0.4)
    context = context_for(SPACE, Shape(32, 32, 3), 10, recipe, cells=cells, channels=channels)
    assert SPACE.network(V2, context.for_inference()).cost().params == params


def test_summed_costs_agree_with_torchs_own_count():
    stack, rng = Stack(4, 6, 5, 3, stem_stride=2), np.random.default_rng(0)
    context = context_for(SPACE, Shape(19, 26, 3), 5, cells=4, channels=6, stem_stride=2)
    for genotype in [SPACE.sample(rng) for _ in range(6)]:
        network = SPACE.stack_cells(genotype, stack, Parts()).eval()
        with FlopCounterMode(display=False) as counter, torch.no_grad():
            network(torch.zeros(1, 3, 19, 26))
        params = sum(each.numel() for each in network.parameters())
        assert SPACE.network(genotype, context).cost() == (params, counter.get_total_flops())


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_halves_odd_sides_upward(name):
    assert OPERATIONS[name](5, 2)(torch.ones(2, 5, 7, 10)).shape == (2, 5, 4, 5)
    assert OPERATIONS[name](5, 1)(torch.ones(2, 5, 7, 10)).shape == (2, 5, 7, 10)


@pytest.mark.parametrize("genotype", [V2, AMOEBA_LIKE])
@pytest.mark.parametrize(
    ("size", "stride"),
    [((1, 1), 1), ((16, 16), 1), ((30, 30), 1), ((33, 33), 1), ((64, 45), 2), ((256, 256), 8)],
)
def test_any_image_size_trains_with_the_auxiliary_head(genotype, size, stride):
    network = SPACE.stack_cells(genotype, Stack(5, 3, 4, 3, stride, auxiliary=True), Parts())
    images = torch.randn(2, 3, *size).contiguous(memory_format=torch.channels_last)
    logits, auxiliary = network.training_logits(images, None)
    (logits + auxiliary).sum().backward()
    assert logits.shape == auxiliary.shape == (2, 4)
    assert network.stem[0].weight.grad.isfinite().all()


@pytest.mark.parametrize("name", OPERATIONS)
def test_no_operation_has_the_strided_pointwise_convolution_that_crashes_onednn(name):
    layers = [x for x in OPERATIONS[name](2, 2).modules() if isinstance(x, torch.nn.Conv2d)]
    assert not any(x.kernel_size == (1, 1) and x.stride != (1, 1) for x in layers)


def test_an_edge_listed_twice_has_two_sets_of_weights():
    first, second = SPACE.stack_cells(AMOEBA_LIKE, Stack(3, 4, 2), Parts()).cells[0].operations[6:8]
    assert not torch.equal(first[0].weight, second[0].weight)


def test_building_a_network_leaves_the_global_generator_alone():
    before = torch.get_rng_state()
    first, again, other = (SPACE.stack_cells(V2, Stack(3, 4, 2), Parts(x)) for x in (1, 1, 2))
    assert torch.equal(torch.get_rng_state(), before)
    assert torch.equal(first.head.weight, again.head.weight)
    assert not torch.equal(first.head.weight, other.head.weight)
