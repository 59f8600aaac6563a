import io
from pathlib import Path

import numpy as np
import pytest
from helpers import colour_arrays
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import coo_array, csgraph

import hesm
from hesm.data import Selection, duplicates, find, load


def contents(data):
    return [{data.images[x].tobytes() for x in s} for s in (data.train, data.validation, data.test)]


@given(st.lists(st.integers(3, 40), min_size=2, max_size=4), st.integers(0, 30), st.integers(0, 9))
def test_splits_have_every_class_and_keep_copies_together(counts, copies, seed):
    rng = np.random.default_rng(seed)
    images = rng.integers(256, size=(sum(counts), 4, 4), dtype=np.uint8)
    labels = np.repeat(range(len(counts)), counts)
    order = rng.permutation([*range(len(labels)), *rng.integers(len(labels), size=copies)])
    data = load(find((images[order], labels[order])), split_seed=seed)
    assert sorted([*data.train, *data.validation, *data.test]) == list(range(len(order)))
    assert sum(map(len, contents(data))) == len(labels)
    for split in (data.train, data.validation, data.test):
        assert set(data.labels[split]) == set(labels)


def test_the_split_follows_its_seed():
    first, again, other = (load(find(colour_arrays()), split_seed=x).test for x in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()


def test_copies_across_given_splits_leave_train_and_test_but_never_validation():
    (train, labels), (val, _), (test, _) = (colour_arrays(seed=seed) for seed in range(3))
    val[0], test[1], test[2] = train[0], train[1], val[2]
    data = load(find({"train": (train, labels), "val": (val, labels), "test": (test, labels)}))
    assert [len(each) for each in contents(data)] == [29, 30, 28]
    assert len(set.union(*contents(data))) == 87
    assert "Left out 1 file (a train image that is also in another split)" in data.notes[0]


def splits_of(data):
    splits = np.full(len(data.labels), -1)
    splits[data.train], splits[data.validation], splits[data.test] = range(3)
    return splits


@given(st.integers(10, 80), st.integers(1, 60), st.integers(0, 99))
def test_added_images_move_none_out_of_training_and_in_larger_classes_none_at_all(old, new, seed):
    rng = np.random.default_rng(seed)
    images = rng.integers(256, size=(2 * old + new, 4, 4), dtype=np.uint8)
    labels, order = np.arange(len(images)) % 2, rng.permutation(len(images))
    before = splits_of(load(find((images[: 2 * old], labels[: 2 * old]))))
    after = splits_of(load(find((images[order], labels[order]))))[order.argsort()][: 2 * old]
    assert (after[before != after] == 0).all()
    assert old < 50 or (before == after).all()


@pytest.mark.parametrize(("count", "share"), [(4000, 0.15), (40_000, 0.075)])
def test_the_share_that_is_held_out(count, share):
    images = np.random.default_rng(0).integers(256, size=(count, 2, 3), dtype=np.uint8)
    data = load(find((images, np.arange(count) % 2)))
    assert [len(data.validation), len(data.test)] == pytest.approx([share * count] * 2, rel=0.1)
    assert not data.is_unbalanced


def scene(rng, side=160):
    layers = (rng.normal(size=(x, x)).astype(np.float32) for x in (4, 9, 20, 50))
    total = sum(np.array(Image.fromarray(x).resize((side, side), Image.BICUBIC)) for x in layers)
    return (128 + 30 * total).clip(0, 255).astype(np.uint8)


def saved_again(pixels, side):
    Image.fromarray(pixels).resize((side, side)).save(file := io.BytesIO(), "JPEG", quality=60)
    return np.array(Image.open(file))


def frame(pixels, rng):
    y, x = rng.integers(5, size=2)
    moved = pixels[y : y + 150, x : x + 150] * rng.uniform(0.85, 1.1) + rng.normal(0, 4, (150, 150))
    return moved.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("references", [2048, 100], ids=["all pairs", "hashed"])
def test_copies_and_bursts_stay_in_one_split(references, monkeypatch):
    monkeypatch.setattr(duplicates, "REFERENCES", references)
    rng, images, shots = np.random.default_rng(0), [], []
    for shot in range(80):
        pixels = scene(rng)
        copies = [pixels, saved_again(pixels, 160), saved_again(pixels, 90)]
        own = [copies, [frame(pixels, rng) for _ in range(6)], [pixels]][shot % 3]
        images, shots = images + own, shots + [shot] * len(own)
    data = load(find((images, np.array(shots) % 2)))
    assert len(set(zip(shots, splits_of(data), strict=True))) == 80
    assert data.survey["near_duplicates"] == len(images) - 80


def test_look_alikes_are_not_duplicates_but_their_copies_are():
    rng = np.random.default_rng(0)
    product = scene(rng)
    images = [(0.93 * product + 0.07 * scene(rng)).astype(np.uint8) for _ in range(100)]
    images += [np.array(Image.fromarray(each).resize((120, 120))) for each in images[:5]]
    data = load(find((images, np.arange(105) % 2)))
    assert data.survey["near_duplicates"] == 5
    assert (splits_of(data)[:5] == splits_of(data)[100:]).all()


def test_the_digits_have_no_near_duplicates():
    assert load(find("digits")).survey["near_duplicates"] == 0


def test_an_added_copy_does_not_move_its_original():
    rng = np.random.default_rng(0)
    images, labels = [scene(rng) for _ in range(80)], np.arange(120) % 2
    before = splits_of(load(find((images, labels[:80]))))
    after = splits_of(load(find(([saved_again(x, 100) for x in images[:40]] + images, labels))))
    assert after.tolist() == [*before[:40], *before]


def test_given_splits_keep_their_near_duplicates_and_name_them():
    rng = np.random.default_rng(0)
    train, test = [scene(rng) for _ in range(20)], [scene(rng) for _ in range(4)]
    test[1] = saved_again(train[1], 100)
    data = load(find({"train": (train, np.arange(20) % 2), "test": (test, np.arange(4) % 2)}))
    assert data.test.tolist() == [20, 21, 22, 23]
    assert "1 validation or test images have a near-duplicate" in data.notes[0]


def test_splits_do_not_depend_on_the_size_that_large_photos_are_decoded_at():
    rng = np.random.default_rng(0)
    for number in range(20):
        Path(f"d/{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(scene(rng, 600)).save(f"d/{number % 2}/{number}.jpg")
    assert len({load(find("d"), (side, side)).digest for side in (16, 64, 200)}) == 1


@given(st.integers(1, 40), st.integers(0, 60), st.integers(0, 99))
def test_components_are_those_of_scipy(count, links, seed):
    pairs = np.random.default_rng(seed).integers(count, size=(links, 2))
    _, theirs = csgraph.connected_components(coo_array((np.ones(links), pairs.T), (count, count)))
    assert (np.unique(duplicates.components(count, pairs), return_inverse=True)[1] == theirs).all()


def write_patients(patients, each=4):
    rng = np.random.default_rng(0)
    for patient in range(patients):
        for number in range(each):
            label = number % 2 if patient % 3 else patient % 2
            Path(f"d/{label}").mkdir(parents=True, exist_ok=True)
            pixels = rng.integers(256, size=(4, 4), dtype=np.uint8)
            Image.fromarray(pixels).save(f"d/{label}/P{patient}_{number}.png")


@pytest.mark.parametrize("seed", range(4))
def test_no_group_spans_two_splits_even_with_several_classes(seed):
    write_patients(7)
    found = hesm.inspect_data("d", group=r"^P\d+", split_seed=seed)
    pairs = {(Path(x["path"]).name.partition("_")[0], x["split"]) for x in found.images}
    assert len(pairs) == found.groups == 7 and np.all(list(found.counts.values()))


def test_too_few_groups_are_refused():
    write_patients(2, each=8)
    with pytest.raises(hesm.InputError, match=r"too few groups.*--group none"):
        load(find("d", Selection(group=r"^P\d+")))
