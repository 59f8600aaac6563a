"""An architecture's graph, drawn, as in the paper's Figs. 7 and 8."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path

from hesm.core.graph import Graph
from hesm.views.canvas import label
from hesm.views.report.layout import lay_out

# In inches.
ROW, GAP, LETTER, PADDING, MARGIN = 0.36, 0.36, 0.075, 0.16, 0.25
FAMILIES = {"conv": "#cfe3f5", "pool": "#ffe2bd", "": "#ececec"}
END, INNER = "#cdebd3", "#ffffff"
LETTERING: dict[str, Any] = {"family": "monospace", "size": 9, "ha": "center", "va": "center"}


class Box(NamedTuple):
    number: int  # tells equal operations apart
    text: str
    colour: str

    @property
    def width(self) -> float:
        return LETTER * len(self.text) + PADDING


def links_of(graph: Graph) -> list[tuple[Box, Box]]:
    """Each live operation is a box between the node that it reads and the one that it adds to."""

    def node(number: int) -> Box:
        back = graph.inputs - number
        if back > 0:
            return Box(number, "input" if graph.inputs == 1 else f"input k−{back}", END)
        if graph.outputs == (number,):
            return Box(number, "output", END)
        return Box(number, str(number), INNER)

    links, live = [], graph.live_edges()
    for number, edge in enumerate(live):
        colour = next(colour for word, colour in FAMILIES.items() if word in edge.operation)
        operation = Box(number, label(edge.operation), colour)
        links += [(node(edge.input), operation), (operation, node(edge.node))]
    if len(graph.outputs) > 1:
        fed = sorted({edge.node for edge in live}.intersection(graph.outputs))
        links += [(node(each), Box(0, "concat", END)) for each in fed]
    return links


def draw_graph(graph: Graph) -> Figure | None:
    """None if nothing leads from the graph's inputs to its outputs."""
    links = links_of(graph)
    if not links:
        return None
    layout = lay_out(links)
    boxes = dict.fromkeys(box for link in links for box in link)
    widths = np.zeros(max(at for at, _ in layout.nodes.values()) + 1)
    for box in boxes:
        at, _ = layout.nodes[box]
        widths[at] = max(widths[at], box.width)
    middles = np.cumsum(widths + GAP) - GAP - widths / 2
    rows = [row for route in layout.routes for _, row in route]
    left, right = -MARGIN, middles[-1] + widths[-1] / 2 + MARGIN
    top, bottom = ROW * min(rows) - MARGIN, ROW * max(rows) + MARGIN

    figure = Figure(figsize=(right - left, bottom - top))
    panel = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    panel.set_axis_off()
    for (source, target), route in zip(links, layout.routes, strict=True):
        # Lines bend only in the gaps between columns.
        points = [(middles[route[0][0]] + source.width / 2, ROW * route[0][1])]
        codes = [Path.MOVETO]
        for (at, row), (_, next_row) in pairwise(route):
            x, y, next_y = middles[at] + widths[at] / 2, ROW * row, ROW * next_row
            points += [(x, y), (x + 0.4 * GAP, y), (x + 0.4 * GAP, next_y), (x + 0.8 * GAP, next_y)]
            codes += [Path.LINETO, *[Path.CURVE4] * 3]
        points.append((middles[route[-1][0]] - target.width / 2, ROW * route[-1][1]))
        path = Path(points, [*codes, Path.LINETO])
        panel.add_patch(
            FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=8, color="#555", lw=0.9)
        )
    for box in boxes:
        at, row = layout.nodes[box]
        frame = {"boxstyle": "round,pad=0.55", "fc": box.colour, "ec": "#555", "lw": 0.8}
        panel.text(middles[at], ROW * row, box.text, bbox=frame, **LETTERING)
    return figure
