"""All the lists of images that a source has, taken together."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hesm.core import InputError
from hesm.data import Split, check_spelling, listing, split_named
from hesm_sources import columns, labels
from hesm_sources.annotations import has_boxes
from hesm_sources.contents import Contents, stem
from hesm_sources.reading import Reading, ambiguous
from hesm_sources.records import LIST_SUFFIXES, TEXT_SUFFIXES, read_tables
from hesm_sources.resolving import Resolver
from hesm_sources.sheets import Sheet, find_images, plain_heading, read_sheet

NOT_LABELS = re.compile(r"submission|sample.?(sub|sol)|prediction|readme|license", re.I)
MAX_LISTS = 200  # are looked at, the outermost first
START_BYTES = 2**16


class Lists:
    def __init__(
        self, source: Path, sheets: Sequence[Sheet], problems: Sequence[InputError] = ()
    ) -> None:
        self._source = source
        self.sheets = sheets
        self.problems = problems  # of files that may be lists, but cannot be read

    @classmethod
    def among(cls, contents: Contents, others: Sequence[str], images: Sequence[str]) -> Lists:
        """Those of the `others` that list some of the `images`."""
        names = [x for x in others if x.lower().endswith(LIST_SUFFIXES)]
        if not (names := [each for each in names if not NOT_LABELS.search(stem(each))]):
            return cls(contents.source, [])
        stems = set(map(stem, images))  # a file with an image's name is about that image alone
        names = sorted((x for x in names if stem(x) not in stems), key=lambda x: x.count("/"))
        resolver = Resolver(set(images).__contains__, lambda: images)
        sheets, problems = [], []
        for name in (x for x in names[:MAX_LISTS] if _may_be_list(contents, x, resolver)):
            path = contents.source / name
            try:
                sheet = read_sheet(name, path, read_tables(path, contents.text(name)), resolver)
                if sheet and sheet.images:
                    sheets.append(sheet)
                elif sheet and len(sheet.missing) > len(images) / 2:
                    sheet.check_complete()
            except InputError as problem:
                problems.append(problem)
        return cls(contents.source, sheets, problems)

    def without_boxes(self, contents: Contents) -> Lists:
        sheets = [each for each in self.sheets if not has_boxes(contents, each.name)]
        return Lists(self._source, sheets, self.problems)

    @property
    def headings(self) -> str:
        """For a message about a column that is not there."""
        names = list(dict.fromkeys(x for sheet in self.sheets for x in sheet.columns))
        return f" (there are {listing(names)})" if names else ""

    def splits(self) -> dict[str, Split]:
        """By a column, or else by the list's name."""
        found: dict[str, tuple[Split, Sheet]] = {}
        for sheet in self.sheets:
            with self._naming_the_way_out(sheet):
                own = columns.splits_in(sheet)
            if not own and (named := split_named(stem(sheet.name))) is not None:
                own = dict.fromkeys(sheet.images, named)
            self._merge(found, own, sheet, "split")
        return {image: split for image, (split, _) in found.items()}

    def groups(self, wanted: str | None) -> tuple[dict[str, str], str]:
        """And the heading of their column."""
        groups, used = dict[str, str](), ""
        for sheet in self.sheets:
            if heading := sheet.heading(wanted) if wanted else columns.group_heading(sheet):
                groups, used = groups | columns.values_in(sheet, heading), heading
        return groups, used

    def wanted_labels(self, wanted: str, splits: Mapping[str, Split]) -> Reading | None:
        found = [(x, reading) for x in self.sheets if (reading := labels.wanted_labels(x, wanted))]
        return self._joined(found, splits, needs_all_files=True)

    def only_labels(
        self,
        splits: Mapping[str, Split],
        group: str | None,
        folders: Reading | None = None,
        names: Reading | None = None,
    ) -> Reading | None:
        """The list that is surest and longest decides the column, for all that have it."""
        options = [(x, each) for x in self.sheets if (each := self._options(x, folders, group))]
        if not options:
            return None
        _, leading = max(
            options, key=lambda x: (labels.has_label_heading(x[1][0]), len(x[0].images))
        )
        if len(leading) > 1:
            raise ambiguous(self._source, [*leading, *filter(None, (folders, names))])
        found = []
        for sheet, readings in options:
            same = [
                x for x in readings if _is_same_column(x, leading[0], is_alone=len(readings) == 1)
            ]
            for reading in (same or list(filter(labels.has_label_heading, readings)))[:1]:
                labels.check_single_labels(sheet, reading)
                found.append((sheet, reading))
        return self._joined(found, splits, needs_all_files=not folders)

    def _options(self, sheet: Sheet, folders: Reading | None, group: str | None) -> list[Reading]:
        taken = *columns.split_headings(sheet), group and sheet.heading(group)
        readings = labels.possible_labels(sheet, folders, taken)
        # Beside class folders, several columns without headings are such things as boxes.
        return [] if folders and len(readings) > 1 and not sheet.has_headings else readings

    def _joined(
        self, found: list[tuple[Sheet, Reading]], splits: Mapping[str, Split], needs_all_files: bool
    ) -> Reading | None:
        found = [each for each in found if not _is_placeholder(each[1], splits)] or found
        joined: dict[str, tuple[str, Sheet]] = {}
        for sheet, reading in found:
            with self._naming_the_way_out(sheet):
                labels.check_rows(sheet, reading, splits)
                if needs_all_files:
                    sheet.check_complete()
            self._merge(joined, reading.labels, sheet, "label")
        if not found:
            return None
        first, by_image = found[0][1], {image: label for image, (label, _) in joined.items()}
        check_spelling(self._source, sorted(set(by_image.values())))
        more = f", and likewise in {len(found) - 1} more" if len(found) > 1 else ""
        return Reading(by_image, first.how + more, first.choice)

    def _merge[T](
        self, found: dict[str, tuple[T, Sheet]], new: Mapping[str, T], sheet: Sheet, what: str
    ) -> None:
        for image, value in new.items():
            earlier, other = found.setdefault(image, (value, sheet))
            if earlier != value:
                raise InputError(
                    f"In {self._source}, {other.name} gives {image!r} another {what} than "
                    f"{sheet.name} does. Name the lists to use with --include, or the others with "
                    "--exclude."
                )

    @contextmanager
    def _naming_the_way_out(self, sheet: Sheet) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if sheet.path == self._source:
                raise
            raise InputError(f"{error} To do without that list: --exclude {sheet.name!r}") from None


def _may_be_list(contents: Contents, name: str, resolver: Resolver) -> bool:
    """From its start alone, since a table of other things may be huge."""
    start, path = contents.start(name, START_BYTES), contents.source / name
    if len(start) == START_BYTES and name.lower().endswith(TEXT_SUFFIXES):
        with suppress(InputError):
            tables = read_tables(path, start.decode(errors="replace").rpartition("\n")[0])
            return any(find_images(name, path, rows, resolver) for rows in tables)
    return True


def _is_same_column(reading: Reading, leading: Reading, is_alone: bool) -> bool:
    """By its heading or, where a list has no headings, by its classes."""
    if plain_heading(reading.choice) == plain_heading(leading.choice):
        return True
    return is_alone and reading.choice.startswith("column ") and reading.classes <= leading.classes


def _is_placeholder(reading: Reading, splits: Mapping[str, Split]) -> bool:
    """As in a competition's test list, where every label is 0."""
    is_one_number = re.fullmatch(r"-?[\d.]+", "|".join(reading.classes))
    return bool(is_one_number) and all(splits.get(x) == Split.TEST for x in reading.labels)
