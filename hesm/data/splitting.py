"""Stratified, seeded splits that exact duplicates never straddle."""

import numpy as np
from numpy.typing import NDArray

from hesm.core import InputError, derive_rng
from hesm.data.catalogue import Catalogue, Split, listing

HELD_OUT_SHARE = 0.15
MAX_HELD_OUT = 5000
UNUSED = -1


def expected_counts(catalogue: Catalogue) -> list[int]:
    """About how many images each split will have, before any is decoded."""
    train, *given = (int((catalogue.splits == split).sum()) for split in Split)
    held_out = round(min(HELD_OUT_SHARE * train, MAX_HELD_OUT))
    return [train - held_out * given.count(0), *(count or held_out for count in given)]


def assign_splits(
    catalogue: Catalogue, digests: NDArray[np.uint64], unreadable: list[int], seed: int
) -> tuple[NDArray[np.int8], list[str]]:
    """Each image's split or `UNUSED`, and notes on what was left out."""
    splits = catalogue.splits.copy()
    splits[unreadable] = UNUSED
    notes = []
    # A given validation split stays whole, and nothing but the test split depends on that one.
    for loser, keepers in (
        (Split.TRAIN, [Split.VALIDATION]),
        (Split.TEST, [Split.TRAIN, Split.VALIDATION]),
    ):
        members = np.flatnonzero(splits == loser)
        copies = members[_among(digests[members], digests[np.isin(splits, keepers)])]
        splits[copies] = UNUSED
        if len(copies):
            notes.append(
                f"Left out {len(copies):,} {loser.name.lower()} images that are also in another "
                f"split: {listing([catalogue.store.name(index) for index in copies])}."
            )
    missing = [split for split in (Split.TEST, Split.VALIDATION) if not (splits == split).any()]
    _hold_out(catalogue, digests, splits, missing, seed)
    if gaps := catalogue.gaps(splits):
        raise InputError(
            f"Without its unreadable images and the copies between its splits, {catalogue.name} "
            f"lacks classes: {gaps}. Add images of those."
        )
    return splits, notes + _conflicts(catalogue, digests, np.flatnonzero(splits != UNUSED))


def _conflicts(
    catalogue: Catalogue, digests: NDArray[np.uint64], used: NDArray[np.intp]
) -> list[str]:
    order = used[np.argsort(digests[used])]
    clashes = (np.diff(digests[order]) == 0) & (np.diff(catalogue.labels[order]) != 0)
    names = [
        catalogue.store.name(index) for index in sorted({*order[1:][clashes], *order[:-1][clashes]})
    ]
    return [f"Some images are alike but in different classes: {listing(names)}."] if names else []


def _among(values: NDArray[np.uint64], others: NDArray[np.uint64]) -> NDArray[np.bool_]:
    others = np.sort(others)
    return others.searchsorted(values, "right") > others.searchsorted(values, "left")


def _hold_out(
    catalogue: Catalogue,
    digests: NDArray[np.uint64],
    splits: NDArray[np.int8],
    missing: list[Split],
    seed: int,
) -> None:
    """Move a share of each class from train to each missing split, copies together."""
    train = np.flatnonzero(splits == Split.TRAIN)
    _, firsts, groups = np.unique(digests[train], return_index=True, return_inverse=True)
    labels = catalogue.labels[train[firsts]]
    counts = np.bincount(labels, minlength=len(catalogue.classes))
    if (counts <= len(missing)).any():
        scarce = np.compress(counts <= len(missing), catalogue.classes)
        raise InputError(
            f"{catalogue.name} has too few images to split. Each class needs at least "
            f"{len(missing) + 1} readable, distinct training images that are in no other split; "
            f"{listing(scarce)} {'has' if len(scarce) == 1 else 'have'} fewer. "
            "Add images, or remove the class."
        )
    lots = derive_rng(seed, "split").random(len(train))[firsts]
    order = np.argsort(labels + lots)
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(firsts))
    quota = np.maximum((counts * share).round().astype(np.int64), 1)
    place = (rank // quota[labels])[groups]
    for number, split in enumerate(missing):
        splits[train[place == number]] = split
