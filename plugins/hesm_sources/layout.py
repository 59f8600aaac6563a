"""Decides how a folder or an archive is to be read. docs/data.md has the rules as a table."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from hesm.core import InputError
from hesm.data import (
    Catalogue,
    Place,
    Selection,
    Split,
    check_spelling,
    listing,
    may_be_image,
)
from hesm_sources import legacy
from hesm_sources.annotations import IN_FOLDER, find_boxes, find_masks
from hesm_sources.cataloguing import add_groups, make_catalogue
from hesm_sources.contents import Contents, has_image_suffix, paths_in, tree_of
from hesm_sources.folders import Folders
from hesm_sources.labels import has_label_heading
from hesm_sources.lists import Lists
from hesm_sources.names import by_pattern, finer_names, have_labels, read_names
from hesm_sources.reading import Reading, ambiguous, sort_alike

UNREAD_LISTS = (".xlsx", ".xls", ".ods", ".parquet", ".mat")


def read_contents(contents: Contents, selection: Selection) -> Catalogue:
    if selection.rules > 1:
        return Layout(contents, selection).catalogue()
    reading, splits = legacy.read_folders(contents.tree)
    store = contents.store(list(reading.labels))
    return make_catalogue(contents.source, store, contents.version, reading, splits)


class Layout:
    def __init__(self, contents: Contents, selection: Selection) -> None:
        self._contents, self._selection, self._source = contents, selection, contents.source
        images, others = _images_and_others(contents)
        passed = selection.passed_over(images, others) if selection.needs_files else set()
        self._others = [each for each in others if each not in passed]
        self._left_out = {each: "excluded" for each in images if each in passed}
        self._masks = find_masks(contents, _without(images, self._left_out))
        if selection.labels == "folders":  # a folder of them is then meant as a class
            self._masks = _beside_others(self._masks, images)
        self._left_out |= dict.fromkeys(self._masks, "masks of other images")
        self._images = _without(images, self._left_out)
        self._lists = Lists.among(contents, self._others, self._images)
        for sheet in self._lists.sheets if self._left_out else ():
            sheet.forget(self._left_out)
        self._folders = Folders(tree_of(self._images), literal=selection.labels == "folders")
        self._splits, self._unclear_splits = self._folders.splits, None
        try:  # a list that is only called `train` does not overrule a folder that is called `val`
            self._splits |= {
                x: split for x, split in self._lists.splits().items() if split != Split.TRAIN
            }
        except InputError as error:  # what is wrong with the labels matters more
            self._unclear_splits = error

    def catalogue(self) -> Catalogue:
        wanted = self._selection.labels
        reading = self._wanted_reading(wanted) if wanted else self._only_reading()
        if not (names := [each for each in self._images if each in reading.labels]):
            raise self._no_labels()
        if self._unclear_splits:
            raise self._unclear_splits
        contents, splits = self._contents, self._splits | dict(reading.splits)
        store = contents.store(names)
        catalogue = make_catalogue(self._source, store, contents.version, reading, splits)
        catalogue.left_out = self._left_out | dict.fromkeys(
            _without(self._images, reading.labels), "unlabelled"
        )
        add_groups(catalogue, reading, self._lists, self._selection.group)
        if catalogue.groups is None and (example := self._folders.possible_group()):
            catalogue.notes.append(
                f"If subfolders such as {example!r} are patients or sessions, keep each in one "
                "split with --group '^.*/'."
            )
        catalogue.notes += [
            f"Passed over a file that may be a list. {x}" for x in self._lists.problems[:1]
        ]
        return catalogue

    def _wanted_reading(self, wanted: str) -> Reading:
        match wanted:
            case "folders":
                return self._checked(self._folders.outer())
            case "inner-folders":
                return self._folders.inner()
            case "names":
                return read_names(self._images, self._training(self._images), is_wanted=True)
        if listed := self._lists.wanted_labels(wanted, self._splits):
            return listed
        labels = by_pattern("--labels", wanted, self._images, self._lists.headings)
        return Reading(labels, f"each file's class matches {wanted}", wanted)

    def _only_reading(self) -> Reading:
        """Of folders, lists and names. Where they disagree, the user must choose."""
        outer, named = self._folders.outer(), self._by_names()
        if len(outer.classes) < 2:
            return self._without_folders(named) or outer
        readings = [outer, self._folders.inner()] if self._folders.may_be_inner() else [outer]
        if listed := self._lists.only_labels(self._splits, self._selection.group, outer):
            return self._with_list(listed, readings)
        if named and _cuts_across(named, outer):
            readings.append(named)
        if len(readings) > 1 and not self._folders.doubt:
            raise ambiguous(self._source, readings)
        return self._checked(outer)

    def _with_list(self, listed: Reading, by_folders: list[Reading]) -> Reading:
        for reading in by_folders:
            shared = listed.labels.keys() & reading.labels.keys()
            if listed.classes <= reading.classes:  # it may add images, such as a flat test folder
                if all(listed.labels[each] == reading.labels[each] for each in shared):
                    return self._checked(reading._replace(labels=reading.labels | listed.labels))
            elif shared and sort_alike(listed.labels, reading.labels):  # as 0 and 1 for cat and dog
                return listed if len(listed.labels) > len(shared) else self._checked(reading)
        groups, _ = self._lists.groups(self._selection.group)
        if len(set(groups.values())) > 1 and sort_alike(groups, by_folders[0].labels):
            return listed  # a folder for each patient
        raise ambiguous(self._source, [listed, *by_folders])

    def _without_folders(self, named: Reading | None) -> Reading | None:
        lists = self._lists.without_boxes(self._contents)
        if listed := lists.only_labels(self._splits, self._selection.group, names=named):
            if named and not (has_label_heading(listed) or sort_alike(listed.labels, named.labels)):
                raise ambiguous(self._source, [listed, named])
            return listed
        if boxes := find_boxes(self._contents, self._others):
            raise InputError(
                f"{self._source} is detection data: {boxes} marks where objects are. hesm learns "
                "one class for each whole image. Crop the objects into class folders or, if each "
                "image has one class, say where it is with --labels."
            )
        if lists.problems:
            raise lists.problems[0]
        if named:
            check_spelling(self._source, sorted(named.classes))
            if finer := finer_names(named):
                raise ambiguous(self._source, [named, finer])
        elif self._masks or self._unread_lists:
            raise self._no_labels()
        return named

    def _by_names(self) -> Reading | None:
        training = self._training(self._images)
        return read_names(self._images, training) if have_labels(training) else None

    def _training(self, names: Sequence[str]) -> Sequence[str]:
        return _without(names, self._splits) or names

    def _checked(self, reading: Reading) -> Reading:
        if self._folders.doubt:
            raise InputError(f"{self._source} {self._folders.doubt}")
        tree = self._contents.tree
        # Many files of an unknown format may be the images of a class.
        doubtful = tree_of([x for x in self._others if may_be_image(x) and not IN_FOLDER.search(x)])
        unknown = {place for place, names in doubtful.items() if len(names) >= len(Split)}
        places = (
            *(x for x in tree if tree[x] and x not in unknown),
            *tree_of(self._contents.others),
        )
        used = {place[:depth] for place in places for depth in range(len(place) + 1)}
        empty = [x for x in tree if x not in used]
        if names := self._folders.empty_classes(empty):
            raise InputError(
                f"{self._source} has an empty class, with no images in {listing(names)}. "
                "Add images in a format that hesm reads, or remove the folder."
            )
        return reading

    @property
    def _unread_lists(self) -> list[str]:
        return [each for each in self._others if each.lower().endswith(UNREAD_LISTS)]

    def _no_labels(self) -> InputError:
        advice = (
            "Put each class's images in a folder of its own (cats/1.jpg, dogs/2.jpg), or add a CSV "
            "file of paths and labels. If folders or names have the labels, say so with --labels."
        )
        if self._masks:
            advice = "It has masks, so it may be for segmentation, which hesm does not do."
        elif unread := self._unread_lists:
            advice = f"hesm does not read {unread[0]}. If that has the labels, save it as CSV."
        return InputError(
            f"{self._source} has no class folders with images, and no labels. {advice}"
        )


def _images_and_others(contents: Contents) -> tuple[list[str], list[str]]:
    """Anything doubtful among images is tried, but a folder with none holds other things."""

    def has_images(place: Place, names: Sequence[str]) -> bool:
        if any(map(has_image_suffix, names)):
            return True
        bare = next((each for each in names if "." not in each), None)
        return bare is not None and not contents.start("/".join((*place, bare)), 64).isascii()

    tree = contents.tree
    with_images = {place for place in tree if has_images(place, tree[place])}
    images = paths_in({place: tree[place] for place in with_images})
    others = paths_in({place: tree[place] for place in tree.keys() - with_images})
    lists = {each for each in images if each.endswith((".jsonl", ".lst", *UNREAD_LISTS))}
    return _without(images, lists), sorted([*contents.others, *others, *lists])


def _beside_others(some: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those of `some` that share their folder with other `names`."""
    folders = {each.rpartition("/")[0] for each in _without(names, set(some))}
    return [each for each in some if each.rpartition("/")[0] in folders or each.count("/") > 1]


def _without(names: Sequence[str], others: Collection[str]) -> list[str]:
    return [each for each in names if each not in others] if others else list(names)


def _cuts_across(named: Reading, by_folders: Reading) -> bool:
    """Whether several of the names' classes are each in several folders."""
    folders = defaultdict(set)
    for name, label in named.labels.items():
        folders[label].add(by_folders.labels.get(name))
    return sum(len(each - {None}) > 1 for each in folders.values()) > max(len(folders) // 2, 1)
