"""From a reading of some files to their catalogue, with its classes, splits and groups."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hesm.core import InputError
from hesm.data import (
    NO_GROUPS,
    Catalogue,
    Files,
    Split,
    number_classes,
)
from hesm_sources.lists import Lists
from hesm_sources.names import by_pattern, named_groups
from hesm_sources.reading import Reading, sort_alike


def make_catalogue(
    source: Path, store: Files, version: str, reading: Reading, splits: Mapping[str, Split]
) -> Catalogue:
    if not reading.labels:
        raise InputError(f"{source} has no class folders with images.")
    # macOS and Linux spell the same accented name with different code points.
    spelt = {each: unicodedata.normalize("NFC", each) for each in reading.classes}
    numbers = number_classes(spelt.values())
    number_of = {label: numbers[name] for label, name in spelt.items()}
    labels = np.array([number_of[reading.labels[name]] for name in store.names])
    parts = np.array([splits.get(name, Split.TRAIN) for name in store.names], np.int8)
    if parts.min() == parts.max():  # a lone `test` is all the data that there is
        parts[:] = Split.TRAIN
    given = [x.name.lower() for x in (Split.VALIDATION, Split.TEST) if (parts == x).any()]
    layout = f"{reading.how}; {' and '.join(given)} images are given" if given else reading.how
    return Catalogue(str(source), store, tuple(numbers), labels, parts, version, layout=layout)


def add_groups(catalogue: Catalogue, reading: Reading, lists: Lists, wanted: str | None) -> None:
    if wanted == NO_GROUPS:
        return
    names = [catalogue.store.name(index) for index in range(len(catalogue.store))]
    groups, heading = lists.groups(wanted)
    if not heading and wanted:
        groups = by_pattern("--group", wanted, names, lists.headings)
    elif not heading:
        groups = named_groups(names)
    # Where each person is a class, as in recognising faces, the persons are no groups.
    if wanted or (
        len(set(groups.values())) > len(Split) and not sort_alike(groups, reading.labels)
    ):
        catalogue.groups = np.array([groups.get(name, "") for name in names])
        example = f"the names, such as {next(iter(groups.values()), '')!r}"
        catalogue.layout += f"; groups are by {repr(heading) if heading else example}"
