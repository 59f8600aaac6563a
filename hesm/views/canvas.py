"""The figures' common look, and their files."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import PercentFormatter

from hesm.views.wording import printable

FORMATS = ("svg", "pdf", "png")
LONGEST_LABEL = 32
# Okabe and Ito's, which the colour-blind can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000"]
STYLE = {
    "text.parse_math": False,  # users' names stay text, dollar signs and all
    "svg.fonttype": "none",  # so that it can be searched, and the viewer finds fonts for it
    "svg.hashsalt": "hesm",
    "pdf.fonttype": 42,  # publishers refuse the default type
    "axes.prop_cycle": cycler(color=COLOURS),
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "savefig.dpi": 150,
}


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and rendered within this."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(width: float = 5.2, height: float = 3.4, panels: int = 1) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width, height), layout="constrained")
    return figure, figure.subplots(1, panels)


def render(figure: Figure, format: str) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format=format)
    return buffer.getvalue()


def label(text: Any, longest: int = LONGEST_LABEL) -> str:
    line = printable(" ".join(str(text).split()))
    return line if len(line) <= longest else f"{line[: longest // 2]}…{line[1 - longest // 2 :]}"


def score_axis(axis: Any, metric: str, title: str = "{}") -> None:
    axis.set_label_text(title.format(label(metric)))
    if metric.endswith("accuracy"):
        axis.set_major_formatter(PercentFormatter(1))
