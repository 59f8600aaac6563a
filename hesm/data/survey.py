"""What a person should know of a set of images before a run learns from it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from hesm.data.catalogue import Catalogue, Split, listing
from hesm.data.decoding import Decoded
from hesm.data.pixels import Pixels
from hesm.data.splitting import UNUSED

SHEET_CLASSES, SHEET_COLUMNS, SHEET_SIDE = 30, 8, 64


def survey(catalogue: Catalogue, decoded: Decoded, splits: np.ndarray) -> dict[str, Any]:
    used = np.flatnonzero(splits != UNUSED)
    facts, classes = decoded.facts[used], len(catalogue.classes)
    counts = np.bincount(
        catalogue.labels[used] * len(Split) + splits[used], None, classes * len(Split)
    )
    by_area = np.argsort(facts["height"].astype(np.int64) * facts["width"])
    sizes = facts[["height", "width"]][by_area[[0, len(used) // 2, -1]]].tolist()
    distinct, groups = len(np.unique(facts["digest"])), catalogue.groups
    return {
        "layout": catalogue.layout,
        "counts": dict(zip(catalogue.classes, counts.reshape(classes, -1).tolist(), strict=True)),
        "sizes": dict(zip(("smallest", "median", "largest"), map(list, sizes), strict=True)),
        "groups": 0 if groups is None else len(set(groups[used].tolist()) - {""}),
        "copies": len(used) - distinct,
        "near_duplicates": distinct - len(np.unique(facts["shot"])),
    }


def notes_on_leaks(catalogue: Catalogue, decoded: Decoded, splits: np.ndarray) -> list[str]:
    """Only splits that the source gives can have any."""
    notes, used = [], np.flatnonzero(splits != UNUSED)
    if len(strays := _in_two_splits(decoded.facts["shot"], used, splits)):
        names = [catalogue.store.name(index) for index in strays.tolist()]
        notes.append(
            f"{len(names):,} validation or test images have a near-duplicate in another split, so "
            f"scores may be too high: {listing(names)}."
        )
    if (groups := catalogue.groups) is not None:
        strays = _in_two_splits(groups, used[groups[used] != ""], splits)
        if len(names := np.unique(groups[strays]).tolist()):
            notes.append(
                f"{len(names):,} groups are in more than one of the given splits, so scores may be "
                f"too high: {listing(names)}."
            )
    return notes


def _in_two_splits(keys: np.ndarray, images: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """The `images` whose key is also in an earlier split."""
    distinct, inverse = np.unique(keys[images], return_inverse=True)
    earliest = np.full(len(distinct), len(Split), np.int8)
    np.minimum.at(earliest, inverse, splits[images])
    return images[splits[images] > earliest[inverse]]


def notes_on_left_out(left_out: Mapping[str, str]) -> list[str]:
    """One for each kind of reason, which is the part before any colon."""
    kinds = defaultdict(list)
    for name, why in left_out.items():
        kinds[why.partition(": ")[0]].append(name)
    notes = []
    for kind, names in kinds.items():
        detail = left_out[names[0]].partition(": ")[2]
        files = f"{len(names):,} {'file' if len(names) == 1 else 'files'}"
        notes.append(
            f"Left out {files} ({kind}): {listing(names)}."
            + f" The first: {detail}." * bool(detail)
        )
    return notes


def contact_sheet(images: Pixels, labels: np.ndarray, train: np.ndarray) -> Image.Image:
    """A row of training images for each of the first classes."""
    rows, longest = min(labels.max() + 1, SHEET_CLASSES), max(images.shape[1:3])
    height, width = (max(round(SHEET_SIDE * side / longest), 1) for side in images.shape[1:3])
    sheet = Image.new("RGB", (SHEET_COLUMNS * (width + 2), rows * (height + 2)), "white")
    resample = Image.Resampling.NEAREST if longest < SHEET_SIDE else Image.Resampling.BILINEAR
    for row in range(rows):
        members = train[labels[train] == row]
        for column, index in enumerate(
            members[:: max(len(members) // SHEET_COLUMNS, 1)][:SHEET_COLUMNS]
        ):
            image = Image.fromarray(np.broadcast_to(images[index], (*images.shape[1:3], 3)))
            place = 1 + column * (width + 2), 1 + row * (height + 2)
            sheet.paste(image.resize((width, height), resample), place)
    return sheet
