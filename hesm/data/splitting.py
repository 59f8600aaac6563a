"""Splits that keep copies and groups together, and that an image keeps when others are added.

Each image draws a lot from its own content. Low lots go to the test, and high ones to validation.
"""

from hashlib import blake2b
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hesm.core import InputError, derive_rng
from hesm.data import legacy
from hesm.data.catalogue import Catalogue, Split, listing
from hesm.data.decoding import Decoded
from hesm.data.duplicates import components
from hesm.data.selection import NO_GROUPS

HELD_OUT_SHARE = 0.15
MAX_HELD_OUT = 5000
UNUSED = -1


class Splits(NamedTuple):
    of_images: NDArray[np.int8]  # a `Split`, or `UNUSED`
    copies: dict[int, str]  # that were left out, and why
    notes: list[str]


def held_out_share(images: int) -> float:
    """It falls by halves, so that it seldom changes as a set grows."""
    share = HELD_OUT_SHARE
    while share * images > MAX_HELD_OUT:
        share /= 2
    return share


def expected_counts(catalogue: Catalogue) -> list[int]:
    """About how many images each split will have, before any is decoded."""
    train, *given = (int((catalogue.splits == split).sum()) for split in Split)
    held_out = round(held_out_share(train) * train)
    return [train - held_out * given.count(0), *(count or held_out for count in given)]


def assign_splits(catalogue: Catalogue, decoded: Decoded, seed: int) -> Splits:
    splits, digests = catalogue.splits.copy(), np.ascontiguousarray(decoded.facts["digest"])
    splits[list(decoded.unreadable)] = UNUSED
    copies: dict[int, str] = {}
    # A given validation split stays whole, and nothing but the test split depends on that one.
    for loser, keepers in (
        (Split.TRAIN, [Split.VALIDATION]),
        (Split.TEST, [Split.TRAIN, Split.VALIDATION]),
    ):
        members = np.flatnonzero(splits == loser)
        lost = members[_among(digests[members], digests[np.isin(splits, keepers)])]
        splits[lost] = UNUSED
        why = f"a {loser.name.lower()} image that is also in another split"
        copies |= dict.fromkeys(lost.tolist(), why)
    train = np.flatnonzero(splits == Split.TRAIN)
    missing = [split for split in (Split.TEST, Split.VALIDATION) if not (splits == split).any()]
    _check_enough(catalogue, decoded, train, digests[train], len(missing))
    if catalogue.selection.rules == 1:
        places = legacy.draw_places(digests[train], catalogue.labels[train], seed)
        for number, split in enumerate(missing):
            splits[train[places == number]] = split
    elif missing:
        splits[train] = _hold_out(catalogue, decoded, train, missing, seed)
    notes = _conflicts(catalogue, digests, np.flatnonzero(splits != UNUSED))
    return Splits(splits, copies, notes)


def _among(values: NDArray[np.uint64], others: NDArray[np.uint64]) -> NDArray[np.bool_]:
    others = np.sort(others)
    return others.searchsorted(values, "right") > others.searchsorted(values, "left")


def _conflicts(
    catalogue: Catalogue, digests: NDArray[np.uint64], used: NDArray[np.intp]
) -> list[str]:
    order = used[np.argsort(digests[used])]
    clashes = (np.diff(digests[order]) == 0) & (np.diff(catalogue.labels[order]) != 0)
    names = [
        catalogue.store.name(index) for index in sorted({*order[1:][clashes], *order[:-1][clashes]})
    ]
    if 2 * len(names) > len(used) and catalogue.selection.rules > 1:
        raise InputError(
            f"Most images of {catalogue.name} are in more than one class, so these are not its "
            f"classes: {listing(catalogue.classes)}. Pick one copy of the set with --include."
        )
    return [f"Some images are alike but in different classes: {listing(names)}."] if names else []


def _check_enough(
    catalogue: Catalogue, decoded: Decoded, train: np.ndarray, digests: np.ndarray, missing: int
) -> None:
    labels = catalogue.labels[train[np.unique(digests, return_index=True)[1]]]
    is_scarce = np.bincount(labels, minlength=len(catalogue.classes)) <= missing
    if not is_scarce.any():
        return
    scarce = np.compress(is_scarce, catalogue.classes)
    advice = "Add images, or leave the class out with --exclude."
    for index, why in decoded.unreadable.items():
        if is_scarce[catalogue.labels[index]]:
            advice = f"Some cannot be read, such as {catalogue.store.name(index)}: {why}."
            break
    raise InputError(
        f"{catalogue.name} has too few images to split. Each class needs at least {missing + 1} "
        f"readable, distinct training images that are in no other split; {listing(scarce)} "
        f"{'has' if len(scarce) == 1 else 'have'} fewer. {advice}"
    )


def _hold_out(
    catalogue: Catalogue, decoded: Decoded, train: np.ndarray, missing: list[Split], seed: int
) -> NDArray[np.int8]:
    """The splits of the `train` images. A unit is a group, or a shot with its near-duplicates."""
    units, keys = _units(catalogue, decoded.facts, train)
    mixer = derive_rng(seed, "split").integers(2**64, dtype=np.uint64) | np.uint64(1)
    lots, share = keys * mixer / 2.0**64, held_out_share(len(train))
    splits = np.full(len(keys), Split.TRAIN, np.int8)
    splits[(lots < share) & (Split.TEST in missing)] = Split.TEST
    splits[(lots > 1 - share) & (Split.VALIDATION in missing)] = Split.VALIDATION

    # Each class once for each unit that it is in.
    labels, holders = np.divmod(np.unique(catalogue.labels[train] * len(keys) + units), len(keys))
    counts = np.zeros((len(catalogue.classes), len(Split)), np.int64)
    np.add.at(counts, (labels, splits[holders]), 1)
    if not counts[:, [Split.TRAIN, *missing]].all():
        _fill_gaps(splits, lots, labels, holders, counts, missing)
    if not counts[:, Split.TRAIN].all() or not counts[:, missing].any(axis=0).all():
        raise InputError(
            f"{catalogue.name} cannot be split: it has too few groups, or images that are not "
            "near-duplicates. Add others, or split single images with --group none."
        )
    return splits[units]


def _fill_gaps(
    splits: np.ndarray,
    lots: np.ndarray,
    labels: np.ndarray,
    holders: np.ndarray,
    counts: np.ndarray,
    missing: list[Split],
) -> None:
    """Give a small class's empty split the unit whose lot came nearest, if that can be spared."""
    by_unit = holders.argsort(kind="stable")
    class_starts = labels.searchsorted(np.arange(len(counts) + 1))
    unit_starts = holders[by_unit].searchsorted(np.arange(len(lots) + 1))
    for split in (Split.TRAIN, *missing):
        ideal = {Split.TEST: 0.0, Split.TRAIN: 0.5, Split.VALIDATION: 1.0}[split]
        for label in np.flatnonzero(counts[:, split] == 0):
            own = holders[class_starts[label] : class_starts[label + 1]]
            for unit in own[np.abs(lots[own] - ideal).argsort()]:
                classes = labels[by_unit[unit_starts[unit] : unit_starts[unit + 1]]]
                can_move = split == Split.TRAIN or (counts[classes, splits[unit]] > 1).all()
                if can_move and not counts[label, split]:
                    counts[classes, splits[unit]] -= 1
                    counts[classes, split] += 1
                    splits[unit] = split


def _units(catalogue: Catalogue, facts: np.ndarray, train: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each image's unit, and the number from which each unit's lot is drawn."""
    own, keys = facts[train], facts["digest"][train]
    ties = [keys if catalogue.selection.group == NO_GROUPS else own["shot"]]
    rank = -own["height"].astype(np.int64) * own["width"]  # a copy is seldom the larger
    if catalogue.groups is not None:
        names, groups = np.unique(catalogue.groups[train], return_inverse=True)
        hashes = (blake2b(x.encode(errors="replace"), digest_size=8).digest() for x in names)
        is_grouped = (names != "")[groups]
        keys = np.where(is_grouped, np.frombuffer(b"".join(hashes), ">u8")[groups], keys)
        rank[is_grouped] = np.iinfo(np.int64).min
        ties.append(keys)
    pairs = np.concatenate([_with_the_first(each) for each in ties])
    _, units, sizes = np.unique(
        components(len(train), pairs), return_inverse=True, return_counts=True
    )
    shared = np.flatnonzero(sizes[units] > 1)
    lengths = np.zeros(len(train), np.int64)  # nor has it the shorter name
    lengths[shared] = [len(catalogue.store.name(index)) for index in train[shared].tolist()]
    order = np.lexsort((lengths, rank, units))
    return units, keys[order[sizes.cumsum() - sizes]]


def _with_the_first(values: np.ndarray) -> np.ndarray:
    """Each place, paired with the first that has the same value."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    return np.column_stack([np.arange(len(values)), firsts[inverse]])
