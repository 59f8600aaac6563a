import numpy as np
from helpers import colour_arrays
from hypothesis import given
from hypothesis import strategies as st

from hesm.data import find, load


def contents(data):
    return [{data.images[x].tobytes() for x in s} for s in (data.train, data.validation, data.test)]


@given(st.lists(st.integers(3, 40), min_size=2, max_size=4), st.integers(0, 30), st.integers(0, 9))
def test_splits_are_stratified_whole_and_keep_copies_together(counts, copies, seed):
    rng = np.random.default_rng(seed)
    images = rng.integers(256, size=(sum(counts), 4, 4), dtype=np.uint8)
    labels = np.repeat(range(len(counts)), counts)
    order = rng.permutation([*range(len(labels)), *rng.integers(len(labels), size=copies)])
    data = load(find((images[order], labels[order])), split_seed=seed)
    assert sorted([*data.train, *data.validation, *data.test]) == list(range(len(order)))
    assert sum(map(len, contents(data))) == len(labels)
    for split in (data.validation, data.test):
        distinct = np.bincount(labels[np.unique(order[split])])
        assert distinct.tolist() == [max(round(0.15 * count), 1) for count in counts]


def test_the_split_follows_its_seed():
    first, again, other = (load(find(colour_arrays()), split_seed=x).test for x in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


def test_copies_across_given_splits_leave_train_and_test_but_never_validation():
    (train, labels), (val, _), (test, _) = (colour_arrays(seed=seed) for seed in range(3))
    val[0], test[1], test[2] = train[0], train[1], val[2]
    data = load(find({"train": (train, labels), "val": (val, labels), "test": (test, labels)}))
    assert [len(each) for each in contents(data)] == [29, 30, 28]
    assert len(set.union(*contents(data))) == 87
    assert "Left out 1 train images" in data.notes[0]
