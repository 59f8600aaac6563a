import numpy as np
import pytest
from helpers import DARTS_V2
from hypothesis import given
from hypothesis import strategies as st

from hesm.core import InputError
from hesm_darts.space import DartsSpace

SPACE = DartsSpace()
rngs = st.integers(0, 2**32).map(np.random.default_rng)
spaces = st.sampled_from([SPACE, DartsSpace(free_edges=True)])


def cell(edges, concat=None):
    tail = f", normal_concat={concat}, reduce_concat={concat}" if concat else ""
    return SPACE.parse(f"Genotype(normal={edges}, reduce={edges}{tail})")


def assert_in_space(space, genotype):
    code = space.encode(genotype).reshape(2, 14, 8)
    assert (code.sum(axis=2) == 1).all()
    if not space.options.free_edges:
        inputs = np.add.reduceat(1 - code[..., 0], [0, 2, 5, 9], axis=1)
        assert (inputs == 2).all()


@given(spaces, rngs)
def test_a_mutant_differs_in_one_edge_and_stays_in_the_space(space, rng):
    parent = space.sample(rng)
    child = space.mutate(parent, rng)
    assert_in_space(space, parent)
    assert_in_space(space, child)
    assert sum(len(set(a.edges) - set(b.edges)) for a, b in zip(parent, child, strict=True)) == 1


@given(spaces, rngs)
def test_a_child_has_only_its_parents_edges(space, rng):
    first, second = space.sample(rng), space.sample(rng)
    child = space.cross(first, second, rng)
    assert_in_space(space, child)
    for own, one, other in zip(child, first, second, strict=True):
        assert set(own.edges) <= {*one.edges, *other.edges}


@given(spaces, rngs)
def test_text_round_trips(space, rng):
    genotype = space.sample(rng)
    assert space.parse(space.format(genotype)) == genotype


def test_the_encoding_is_in_the_papers_order():
    code = SPACE.encode(SPACE.parse(DARTS_V2)).reshape(2, 14, 8).argmax(axis=2)
    assert code[0].tolist() == [4, 4, 4, 4, 0, 3, 4, 0, 0, 3, 0, 6, 0, 0]
    assert code[1].tolist() == [1, 1, 0, 1, 3, 1, 0, 3, 0, 0, 1, 3, 0, 0]


def test_an_input_taken_twice_counts_twice():
    assert SPACE.encode(cell([("sep_conv_3x3", 0)] * 2))[4] == 2


def test_renumbered_and_dead_nodes_make_no_new_architecture():
    a, b = [("sep_conv_3x3", 0), ("skip_connect", 1)], [("max_pool_3x3", 0), ("dil_conv_3x3", 1)]
    same = SPACE.canonical
    assert same(cell([*a, *b, ("conv_1x1", 2), ("none", 0)])) == same(
        cell([*b, *a, ("none", 1), ("conv_1x1", 3)])
    )
    assert same(cell([*a, *b], [2])) == same(cell(a))
    assert same(cell(a)) != same(cell(b))


def test_two_convolutions_are_never_one():
    twins = [("sep_conv_3x3", 0), ("sep_conv_3x3", 1)] * 2
    shared = cell([*twins, *[("conv_1x1", 2), ("skip_connect", 0)] * 2])
    apart = cell(
        [*twins, ("conv_1x1", 2), ("skip_connect", 0), ("conv_1x1", 3), ("skip_connect", 0)]
    )
    assert SPACE.canonical(shared) != SPACE.canonical(apart)


@pytest.mark.parametrize(
    "text",
    [
        f"DARTS_V2 = {DARTS_V2}\nDARTS = DARTS_V2\n",
        f"Genotype = namedtuple('Genotype', 'normal reduce')\n# old: Genotype(1)\nA = {DARTS_V2}",
        f"03/14 10:02:11 PM genotype = {DARTS_V2}",
        f'"{DARTS_V2}",97.2',
        DARTS_V2.replace("[2, 3, 4, 5]", "range(2, 6)"),
        DARTS_V2.replace("[2, 3, 4, 5]", "list(range(2,6))"),
        DARTS_V2.replace("), ", "),  # (edge\r\n    "),
        DARTS_V2.replace("'", '"'),
        DARTS_V2.replace("('", "(\u2018").replace("',", "\u2019,"),
    ],
)
def test_genotypes_as_people_paste_them(text):
    assert SPACE.format(SPACE.parse(text)) == DARTS_V2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (DARTS_V2[:-30], "no complete genotype"),
        (DARTS_V2 + DARTS_V2.replace("max_", "avg_"), "Found 2 genotypes"),
        (DARTS_V2.replace("dil_conv_3x3", "dil_conv3x3"), "Did you mean 'dil_conv_3x3'"),
        (DARTS_V2.replace("3x3', 2)", "3x3', 5)"), "Node 5 of the normal cell reads 5"),
        (DARTS_V2.replace(", ('dil_conv_3x3', 2)", ""), "lists 7 edges"),
        (DARTS_V2.replace("4, 5]", "4, 9]"), "inner nodes are"),
        (DARTS_V2.replace("[2, 3, 4, 5]", "range(10**12)"), "must be a plain list"),
        (DARTS_V2.replace("[2, 3, 4, 5]", "open('x', 'w')"), "must be a plain list"),
    ],
)
def test_a_wrong_genotype_names_the_cause(text, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        SPACE.parse(text)
    assert not list(tmp_path.iterdir())


@given(st.integers(0, len(DARTS_V2)), st.integers(0, 12), st.text("()[],'0159-=*x ", max_size=3))
def test_damaged_text_is_a_genotype_or_an_input_error(start, length, insert):
    try:
        genotype = SPACE.parse(DARTS_V2[:start] + insert + DARTS_V2[start + length :])
    except InputError:
        return
    assert SPACE.parse(SPACE.format(genotype)) == genotype
