import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hesm_choices.space import Choices
from hesm_nb201.space import Nb201Space

NB201 = Nb201Space()
CHOICES = Choices(values={"n": [8, 2, 4.5, 1], "fixed": ["é"], "flag": [True, 1, "1"]})
spaces = st.sampled_from([NB201, CHOICES])
rngs = st.integers(0, 2**32).map(np.random.default_rng)
NONE, SKIP, CONV1, CONV3, POOL = range(5)


@given(spaces, rngs)
def test_variation_encoding_and_text(space, rng):
    first, second = space.sample(rng), space.sample(rng)
    mutant, child = space.mutate(first, rng), space.cross(first, second, rng)
    assert np.abs(space.encode(first) - space.encode(mutant)).sum() == 2
    assert all(pick in parents for pick, *parents in zip(child, first, second, strict=True))
    assert space.parse(space.format(mutant)) == mutant
    assert space.features(child).shape == space.features(mutant).shape


def test_a_numbers_rank_is_a_feature():
    ranks = [CHOICES.features((pick, 0, 0))[8].item() for pick in range(4)]
    assert ranks == pytest.approx([1, 1 / 3, 2 / 3, 0])


def test_near_numbers_have_near_codes():
    one, two, four, eight = (CHOICES.features((pick, 0, 0))[:4] for pick in (3, 1, 2, 0))
    distances = [((one - other) ** 2).sum() for other in (two, four, eight)]
    assert distances == pytest.approx([2 / 3, 4 / 3, 2])


def test_values_that_choices_share_are_counted():
    kinds = ["conv", "pool", "skip"]
    space = Choices(values={"a": kinds, "other": ["x", "y"], "b": kinds, "c": kinds})
    assert space.features((2, 1, 0, 2))[11:].tolist() == [1, 0, 2]


def test_equivalent_nb201_cells():
    same = NB201.canonical
    assert same((CONV3, NONE, NONE, SKIP, POOL, NONE)) == same(
        (NONE, CONV3, NONE, SKIP, NONE, POOL)
    )
    assert same((CONV3, POOL, CONV1, SKIP, NONE, NONE)) == same(
        (NONE, NONE, NONE, SKIP, NONE, NONE)
    )
    # One convolution read twice, and two convolutions.
    assert same((CONV3, NONE, SKIP, NONE, SKIP, SKIP)) != same(
        (CONV3, CONV3, NONE, NONE, SKIP, SKIP)
    )


def computed(cell, x):
    """The cell's output if each operation were a fixed function that keeps zero."""
    functions = [np.zeros_like, np.positive, np.sin, np.tanh, np.arcsinh]
    ops = iter(functions[pick] for pick in cell)
    nodes = [x]
    for _ in range(3):
        nodes.append(sum(next(ops)(node) for node in nodes))
    return nodes[-1]


def test_cells_with_one_key_compute_the_same_and_have_the_same_structure():
    first_with, x = {}, np.array([0.3, 1.7])
    for cell in NB201.everything():
        first = first_with.setdefault(NB201.canonical(cell), cell)
        assert np.abs(computed(cell, x) - computed(first, x)).max() < 1e-12
        assert np.abs(NB201.features(cell)[30:] - NB201.features(first)[30:]).max() < 1e-6
    assert len(first_with) == 8765  # as found by trying every numbering
