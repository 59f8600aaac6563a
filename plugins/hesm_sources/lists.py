"""All the lists of images that a source has, taken together."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hesm.core import InputError
from hesm.data import Split, check_spelling, listing, split_named
from hesm_sources import columns
from hesm_sources.annotations import has_boxes
from hesm_sources.contents import Contents, stem
from hesm_sources.reading import Reading, ambiguous
from hesm_sources.records import LIST_SUFFIXES, read_records
from hesm_sources.resolving import Resolver
from hesm_sources.sheets import Sheet, read_sheet

NOT_LABELS = ("submission", "prediction", "readme", "license", "requirements")
MAX_LISTS = 200  # more files than these, in one folder, describe single images


class Lists:
    def __init__(
        self, source: Path, sheets: Sequence[Sheet], problems: Sequence[InputError] = ()
    ) -> None:
        self._source = source
        self.sheets = sheets
        self.problems = problems  # of files that may be lists, but cannot be read

    @classmethod
    def among(cls, contents: Contents, others: Sequence[str], images: Sequence[str]) -> Lists:
        """Those of the `others` that mostly name `images`."""
        names = [x for x in others if x.lower().endswith(LIST_SUFFIXES)]
        names = [x for x in names if not any(word in stem(x).lower() for word in NOT_LABELS)]
        stems = set(map(stem, images)) if names else set()
        names = sorted((x for x in names if stem(x) not in stems), key=lambda x: x.count("/"))
        resolver = Resolver(set(images if names else ()).__contains__, lambda: images)
        sheets, problems = [], []
        for name in names[:MAX_LISTS]:
            try:
                rows = read_records(contents.source / name, contents.text(name))
                sheet = read_sheet(name, contents.source / name, rows, resolver)
                if sheet and not sheet.images and len(sheet.missing) > len(images) / 2:
                    sheet.check_complete(contents.source)
            except InputError as problem:
                problems.append(problem)
                continue
            if sheet and sheet.images:
                sheets.append(sheet)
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
            own = {}
            if heading := columns.split_heading(sheet):
                own = columns.splits_in(sheet, heading)
            elif (named := split_named(stem(sheet.name))) is not None:
                own = dict.fromkeys(sheet.images, named)
            for image, split in own.items():
                if (first := found.setdefault(image, (split, sheet)))[0] != split:
                    raise self._disagreement(image, "split", first[1], sheet)
        return {image: split for image, (split, _) in found.items()}

    def groups(self, wanted: str | None) -> tuple[dict[str, str], str]:
        """And the heading of their column."""
        groups, used = {}, ""
        for sheet in self.sheets:
            if heading := sheet.heading(wanted) if wanted else columns.group_heading(sheet):
                groups, used = groups | columns.values_in(sheet, heading), heading
        return groups, used

    def labels(
        self, wanted: str | None, folders: Reading | None, splits: Mapping[str, Split], group: str
    ) -> Reading | None:
        """From the `wanted` column, or else from the one that can only be the labels."""
        found: dict[str, tuple[str, Sheet]] = {}
        used = []
        for sheet in self.sheets:
            if not (reading := self._reading(sheet, wanted, folders, group)):
                continue
            columns.check_rows(sheet, reading, splits)
            if not wanted:
                columns.check_single_labels(sheet, reading)
            used.append(reading)
            for image, label in reading.labels.items():
                if (first := found.setdefault(image, (label, sheet)))[0] != label:
                    raise self._disagreement(image, "label", first[1], sheet)
            if not folders:
                sheet.check_complete(
                    self._source.parent if self._source == sheet.path else self._source
                )
        if not used:
            return None
        labels = {image: label for image, (label, _) in found.items()}
        check_spelling(self._source, sorted(set(labels.values())))
        how = used[0].how + f", and likewise in {len(used) - 1} more" * (len(used) > 1)
        return Reading(labels, how, used[0].choice)

    def _reading(
        self, sheet: Sheet, wanted: str | None, folders: Reading | None, group: str
    ) -> Reading | None:
        if wanted:
            heading = sheet.heading(wanted)
            return columns.column_reading(sheet, heading) if heading else None
        taken = columns.split_heading(sheet), group and sheet.heading(group)
        readings = columns.possible_labels(sheet, folders.labels if folders else {}, taken)
        if len(readings) > 1 and (sheet.has_headings or not folders):
            raise ambiguous(self._source, [*readings, *filter(None, [folders])])
        return readings[0] if len(readings) == 1 else None

    def _disagreement(self, image: str, what: str, first: Sheet, second: Sheet) -> InputError:
        return InputError(
            f"In {self._source}, {first.name} gives {image!r} another {what} than {second.name} "
            "does. Name the lists to use with --include, or the others with --exclude."
        )
