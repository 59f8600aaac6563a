"""A comparison as text, as CSV, and as the paper's Fig. 9."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING

import numpy as np

from hesm.views.comparison.table import Comparison, Entry, Row, Spread, sources
from hesm.views.wording import aligned, as_cell, score_text, time_unit, wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FIGURES = ("score", "test_score", "params", "measured", "seconds", "saving")
MARKERS = "osD^v"
KEY = "Means ± standard deviations over seeds."
SAVING = "The saving is Eq. 6's estimate against training every candidate, not a speed-up seen."


def as_text(comparison: Comparison) -> str:
    rows = comparison.rows
    columns: dict[str, Callable[[Row], str]] = {
        "runs": lambda row: str(len(row.seeds)),
        "score": lambda row: _score(row.score, row.metric),
        "test": lambda row: _score(row.test_score, row.metric),
        "params": lambda row: _in_units(row.params, _count_unit),
        "time": lambda row: _in_units(row.seconds, time_unit),
        "saving": lambda row: f"{row.saving.mean:.1%}" if row.saving else "",
    }
    filled = {name: cell for name, cell in columns.items() if any(map(cell, rows))}
    table = [["", *filled], *([row.method, *(x(row) for x in filled.values())] for row in rows)]
    keys = [KEY] * any(len(row.seeds) > 1 for row in rows) + [SAVING] * ("saving" in filled)
    notes = [" ".join(keys), *(f"Note: {each}" for each in comparison.notes)]
    return "\n".join([aligned(table), "", *(wrapped(each) for each in notes if each)]).rstrip()


def _score(spread: Spread | None, metric: str) -> str:
    if spread is None:
        return ""
    if spread.std is None:
        return score_text(spread.mean, metric)
    std = (
        f"{100 * spread.std:.2f}"
        if metric.endswith("accuracy")
        else f"{float(f'{spread.std:.2g}'):g}"
    )
    return f"{score_text(spread.mean, metric)} ± {std}"


def _count_unit(count: float) -> tuple[int, str]:
    return (10**6, "M") if count >= 10**6 else (10**3, "k")


def _in_units(spread: Spread | None, unit_for: Callable[[float], tuple[int, str]]) -> str:
    if spread is None:
        return ""
    scale, unit = unit_for(spread.mean)
    decimals = int(spread.mean / scale < 100) + int(spread.mean / scale < 10)
    numbers = (f"{each / scale:.{decimals}f}" for each in astuple(spread) if each is not None)
    return f"{' ± '.join(numbers)} {unit}"


def as_csv(comparison: Comparison) -> bytes:
    writer = csv.writer(file := io.StringIO())
    writer.writerow(["method", "runs", "metric", *(x + y for x in FIGURES for y in ("", "_std"))])
    for row in comparison.rows:
        spreads = (getattr(row, name) for name in FIGURES)
        numbers = [x for each in spreads for x in (astuple(each) if each else (None, None))]
        writer.writerow(map(as_cell, [row.method, len(row.seeds), row.metric, *numbers]))
    return file.getvalue().encode(errors="backslashreplace")


def as_figure(comparison: Comparison, groups: Mapping[str, Sequence[Entry]], format: str) -> bytes:
    from hesm.views import canvas  # a table alone need not wait for matplotlib

    with canvas.styled():
        return canvas.render(_draw(comparison.rows, groups), format)


def _draw(rows: Sequence[Row], groups: Mapping[str, Sequence[Entry]]) -> Figure:
    from hesm.views.canvas import label, new_figure, score_axis

    figure, (during, after) = new_figure(10.4, 3.6 + 0.11 * len(rows), panels=2)
    scale, unit = time_unit(max(entry.seconds for group in groups.values() for entry in group))
    handles = []
    for number, row in enumerate(rows):
        colour, marker = f"C{number}", MARKERS[number % len(MARKERS)]
        for run, _ in groups[row.method]:
            points = [(when / scale, x["score"]) for when, x in run.timeline() if not x["level"]]
            times, scores = np.array(points).T
            best = run.sign * np.maximum.accumulate(run.sign * scores)
            during.step(times, best, color=colour, where="post", alpha=0.7, lw=1.2)
            during.plot(times[-1], best[-1], marker, color=colour, markersize=4)
        assert row.seconds and row.score
        bars = {"xerr": row.seconds.std and row.seconds.std / scale, "yerr": row.score.std}
        point = row.seconds.mean / scale, row.score.mean
        handles.append(after.errorbar(*point, **bars, fmt=marker, color=colour, capsize=3))
    metric = rows[0].metric if len({row.metric for row in rows}) == 1 else "score"
    score_axis(during.yaxis, metric, "best candidate's {} so far")
    score_axis(after.yaxis, metric, "winner's {}")
    simulated = {group[0].run.is_simulated for group in groups.values()}
    time = " or ".join("recorded training time" if x else "wall time" for x in sorted(simulated))
    during.set(xlabel=f"{time} ({unit})", xlim=(0, None))
    after.set(xlabel=f"{time} in all ({unit})", xlim=(0, None))
    if len(sources(groups)) > 1:
        figure.suptitle("These runs differ in their data, so their scores do not compare", size=10)
    names = [label(row.method, 56) for row in rows]
    figure.legend(
        handles, names, loc="outside lower center", ncols=2 if max(map(len, names)) > 20 else 4
    )
    return figure
