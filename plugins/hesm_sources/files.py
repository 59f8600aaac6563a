"""The sources that are made of image files: a folder, an archive, and a list."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hesm.core import InputError, read_text
from hesm.data import Catalogue, Files, Selection, Source, Split, file_version, scan
from hesm_sources import columns, legacy
from hesm_sources.annotations import has_boxes
from hesm_sources.archives import ARCHIVE_SUFFIXES, unpacked
from hesm_sources.cataloguing import add_groups, make_catalogue
from hesm_sources.contents import Contents, has_image_suffix, paths_in, tree_of
from hesm_sources.folders import Folders
from hesm_sources.layout import read_contents
from hesm_sources.lists import Lists
from hesm_sources.reading import Reading
from hesm_sources.records import LIST_SUFFIXES, read_tables
from hesm_sources.resolving import Resolver
from hesm_sources.sheets import Sheet, read_sheet


class Folder(Source):
    """A folder of images, whose labels are in subfolders, in lists or in the files' names."""

    is_fallback = follows_selection = True

    def read_path(self, path: Path) -> Catalogue | None:
        if not path.is_dir():
            return None
        contents = Contents(path, *scan(path), partial(Files, str(path)))
        if len(archives := _only_archives(contents)) == 1:
            contents = unpacked(path / archives[0], self.selection.rules)
        return _read(contents, self)


class Archive(Source):
    """A zip or tar file of such a folder."""

    is_fallback = follows_selection = True

    def read_path(self, path: Path) -> Catalogue | None:
        return None if path.is_dir() else _read(unpacked(path, self.selection.rules), self)


def _only_archives(contents: Contents) -> list[str]:
    """Its archives, if it has no images beside them."""
    if any(has_image_suffix(name) for names in contents.tree.values() for name in names):
        return []
    return [each for each in paths_in(contents.tree) if each.lower().endswith(ARCHIVE_SUFFIXES)]


def _read(contents: Contents, source: Source) -> Catalogue:
    if archives := _only_archives(contents):
        raise InputError(
            f"{contents.source} holds archives, such as {archives[0]}, and no images. Unpack them "
            "into one folder, and give that."
        )
    return read_contents(contents, source.selection)


class List(Source):
    """A CSV, text, JSON or XML file with the path and the label of each image."""

    follows_selection = True

    def read_path(self, path: Path) -> Catalogue | None:
        if path.suffix.lower() not in LIST_SUFFIXES or not path.is_file():
            return None
        if (selection := self.selection).rules == 1:
            reading, splits = legacy.read_list(path)
            store = Files(str(path.parent), sorted(reading.labels))
            return make_catalogue(path, store, _version(store), reading, splits)
        sheet = _open_list(path)
        passed = selection.passed_over([*sheet.images, *sheet.missing])
        sheet.forget(passed)
        sheet.check_complete()
        lists = Lists(path, [sheet])
        splits = columns.splits_in(sheet) or Folders(tree_of(sheet.images)).splits
        reading = _labels(path, lists, splits, selection)
        names = sorted(reading.labels.keys() - passed)
        if not names:
            raise InputError(f"No labelled image of {path} is left. Exclude fewer.")
        store = Files(str(path.parent), names)
        catalogue = make_catalogue(path, store, _version(store), reading, splits)
        catalogue.left_out = dict.fromkeys(sorted(set(sheet.images) - set(names)), "unlabelled")
        catalogue.left_out |= dict.fromkeys(sorted(passed), "excluded")
        add_groups(catalogue, reading, lists, selection.group)
        return catalogue


def _open_list(path: Path) -> Sheet:
    def exists(name: str) -> bool:
        return os.path.isfile(path.parent / name)  # noqa: PTH113 (takes any text)

    def everything() -> Sequence[str]:
        return paths_in(scan(path.parent).images)

    tables = read_tables(path, read_text(path))
    if sheet := read_sheet(path.name, path, tables, Resolver(exists, everything)):
        return sheet
    raise InputError(
        f"{path} has no rows of an image's path and a label. Expected rows such as "
        "cats/1.jpg,cat, with the images in or under the file's folder."
    )


def _labels(path: Path, lists: Lists, splits: dict[str, Split], selection: Selection) -> Reading:
    if selection.labels:
        reading, wanted = lists.wanted_labels(selection.labels, splits), repr(selection.labels)
    elif has_boxes(Contents(path, {}, [], "", partial(Files, "")), str(path)):
        raise InputError(
            f"{path} is detection data: it marks where objects are. hesm learns one class for "
            "each whole image. If each has one, name its column with --labels."
        )
    else:
        reading, wanted = lists.only_labels(splits, selection.group), "of labels"
    if not reading:
        raise InputError(
            f"{path} has no column {wanted}{lists.headings}. Name the one to use with --labels."
        )
    return reading


def _version(store: Files) -> str:
    return ",".join(file_version(Path(store.root, name)) for name in store.names)
