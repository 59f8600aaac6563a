"""Places a directed graph's nodes in columns, with few crossings, after Sugiyama et al. (1981)."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

SWEEPS = 12

type Point = tuple[int, float]  # column, and height; in a column, points are 1 or more apart


class Layout(NamedTuple):
    nodes: dict[Hashable, Point]
    routes: list[list[Point]]  # for each link, a point in every column that it touches


def lay_out(links: Sequence[tuple[Hashable, Hashable]]) -> Layout:
    column = _columns(links)
    nodes, routes = list(column), []
    for number, (source, target) in enumerate(links):
        # A long link takes up room in the columns that it passes, so it crosses no node.
        bends = {("bend", number, at): at for at in range(column[source] + 1, column[target])}
        column.update(bends.items())
        routes.append([source, *bends, target])
    height = _heights(column, [step for route in routes for step in pairwise(route)])
    return Layout(
        {node: (column[node], height[node]) for node in nodes},
        [[(column[each], height[each]) for each in route] for route in routes],
    )


def _columns(links: Sequence[tuple[Hashable, Hashable]]) -> dict[Hashable, int]:
    sources: dict[Hashable, list[Hashable]] = defaultdict(list)
    for source, target in links:
        sources[target].append(source)
    column: dict[Hashable, int] = {}
    for node in TopologicalSorter(sources).static_order():
        column[node] = max((column[each] + 1 for each in sources[node]), default=0)
    return column


def _heights(
    column: dict[Hashable, int], steps: Sequence[tuple[Hashable, Hashable]]
) -> dict[Hashable, float]:
    """Each sweep moves every point as near to its neighbours' mean as the spacing allows."""
    before, after, columns = defaultdict(list), defaultdict(list), defaultdict(list)
    for source, target in steps:
        before[target].append(source)
        after[source].append(target)
    for node, at in column.items():
        columns[at].append(node)
    height = {node: float(row) for nodes in columns.values() for row, node in enumerate(nodes)}
    for sweep in range(SWEEPS):
        is_back, is_settling = sweep % 2 == 1, sweep >= SWEEPS // 2
        for at in sorted(columns, reverse=is_back):
            wish = {}
            for node in columns[at]:
                near = (after if is_back else before)[node]
                near = before[node] + after[node] if is_settling else near
                wish[node] = fmean(height[each] for each in near or [node])
            columns[at].sort(key=wish.__getitem__)
            rows = np.arange(len(columns[at]))
            spaced = isotonic_regression([wish[each] for each in columns[at]] - rows).x + rows
            height.update(zip(columns[at], spaced.tolist(), strict=True))
    return height
