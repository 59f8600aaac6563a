"""`hesm.compare`."""

import os
from collections.abc import Iterable
from pathlib import Path

from hesm.core import InputError
from hesm.core.files import PathLike
from hesm.runs.folder import write_output
from hesm.runs.result import result_so_far
from hesm.runs.stored import JOURNAL_FILE, TRIALS_FILE, StoredRun
from hesm.views.comparison.formats import as_csv, as_figure
from hesm.views.comparison.table import Comparison, Entry, Row, caveats, grouped

SUFFIXES = (".csv", ".svg", ".pdf", ".png")


def compare(
    runs: PathLike | Iterable[PathLike], output: PathLike | Iterable[PathLike] = ()
) -> Comparison:
    """Set runs side by side. Those that differ only in their seed become one row.

    Args:
        runs: One or more run folders.
        output: One or more files to write: the table as .csv, or the figure as .svg, .pdf or .png.

    Returns:
        The table's `rows`, and `notes` on why they may not compare.
    """
    outputs = _paths(output)
    for path in outputs:
        if path.suffix.lower() not in SUFFIXES:
            raise InputError(
                f"Cannot tell what {path} is to hold. End it in {', '.join(SUFFIXES)}."
            )
        if path.name == TRIALS_FILE and path.with_name(JOURNAL_FILE).exists():
            raise InputError(f"{path} belongs to a run. Name another file.")
    entries, notes = _open({each.resolve(): each for each in _paths(runs)}.values())
    groups = grouped(entries)
    rows = [Row.of(label, group) for label, group in groups.items()]
    comparison = Comparison(rows, [*caveats(groups), *notes])
    for path in outputs:
        format = path.suffix.lower()[1:]
        content = as_csv(comparison) if format == "csv" else as_figure(comparison, groups, format)
        write_output(path, content)
    return comparison


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    listed = [given] if isinstance(given, str | os.PathLike) else given
    return [Path(each).expanduser() for each in listed]


def _open(folders: Iterable[Path]) -> tuple[list[Entry], list[str]]:
    """What is there but has no result is left out, since `runs/*` matches that too."""
    entries, reasons = [], []
    for folder in folders:
        if not folder.exists():
            raise InputError(f"There is no folder {folder}. Check the path.")
        try:
            run = StoredRun.open(folder)
            if not (result := result_so_far(run)):
                raise InputError(f"{folder} has no score yet.")
            entries.append(Entry(run, result))
        except InputError as error:
            reasons.append(str(error))
    if not entries:
        raise InputError(" ".join([*reasons, "Name the folders of runs, as in runs/*."]))
    return entries, [f"Left out: {each}" for each in reasons]
