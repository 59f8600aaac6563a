"""A benchmark's results, as text and as a figure."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hesm.bench.ranking import Ranking
from hesm.bench.regret import Curve
from hesm.views.wording import aligned


@dataclass(frozen=True)
class Report:
    """What `bench.json` holds. Regrets are in the units of the tables' scores."""

    seeds: list[int]
    metrics: dict[str, str]  # by table
    curves: list[Curve]
    rankings: list[Ranking]
    folder: str = ""

    def text(self) -> str:
        return "\n\n".join(block for table in self.metrics for block in self._blocks(table))

    def _blocks(self, table: str) -> Iterator[str]:
        scale, unit = self._unit(table)
        curves = [each for each in self.curves if each.table == table]
        last = max(len(each.regret) for each in curves)
        marks = sorted({max(last // 4, 1), max(last // 2, 1), last})
        is_timed = any(each.seconds[-1] for each in curves)
        rows = [["measurements", *map(str, marks), *["hours"] * is_timed]]
        for curve in curves:
            cells = (_interval(*np.multiply(curve.at(mark), scale)) for mark in marks)
            rows.append([curve.method, *cells, *[f"{curve.seconds[-1] / 3600:.1f}"] * is_timed])
        yield f"{table}: regret{unit}, {len(self.seeds)} seeds, 95% intervals\n{aligned(rows)}"
        if rankings := [each for each in self.rankings if each.table == table and each.sizes]:
            rows = [["trained on", *map(str, rankings[0].sizes)]]
            for each in rankings:
                pairs = zip(each.tau, each.margin, strict=True)
                rows.append([each.surrogate, *(f"{tau:.2f} ± {width:.2f}" for tau, width in pairs)])
            yield f"{table}: Kendall τ on unseen architectures\n{aligned(rows)}"

    def draw(self, path: Path) -> None:
        """One row of panels for each table."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(14, 4 * len(self.metrics)), layout="constrained")
        for table, panels in zip(
            self.metrics, figure.subplots(len(self.metrics), 3, squeeze=False), strict=True
        ):
            self._draw_row(table, *panels)
        figure.savefig(path, dpi=110)

    def _draw_row(self, table: str, by_count: Any, by_time: Any, by_size: Any) -> None:
        scale, unit = self._unit(table)
        curves = [each for each in self.curves if each.table == table]
        for curve in curves:
            regret, margin = np.multiply([curve.regret, curve.margin], scale)
            _band(by_count, np.arange(len(regret)) + 1, regret, margin, curve.method)
            _band(by_time, np.divide(curve.seconds, 3600), regret, margin, curve.method)
        for each in self.rankings:
            if each.table == table:
                _band(
                    by_size, each.sizes, np.array(each.tau), np.array(each.margin), each.surrogate
                )
        least = min((scale * x for each in curves for x in each.regret if x > 0), default=0)
        for panel, label in ((by_count, "measurements"), (by_time, "hours of training (recorded)")):
            panel.set(xlabel=label, ylabel=f"regret{unit}")
            if least:
                panel.set_yscale("log")
                panel.set_ylim(bottom=least / 2)
        by_count.set_title(Path(table).name, parse_math=False)
        by_size.set(xlabel="architectures trained on", ylabel="Kendall τ")
        by_time.set_visible(any(each.seconds[-1] for each in curves))
        by_size.set_visible(bool(by_size.lines))
        for panel in (by_count, by_size):
            if panel.lines:
                panel.legend()

    def _unit(self, table: str) -> tuple[int, str]:
        return (100, " in accuracy points") if self.metrics[table] == "accuracy" else (1, "")


def _band(panel: Any, x: Any, mean: Any, margin: Any, label: str) -> None:
    panel.plot(x, mean, label=label)
    panel.fill_between(x, mean - margin, mean + margin, alpha=0.2)


def _interval(mean: float, margin: float) -> str:
    """To two digits of the margin."""
    decimals = max(1 - int(np.floor(np.log10(margin))), 0) if margin > 1e-9 else 3
    return f"{mean:.{decimals}f} ± {margin:.{decimals}f}"
