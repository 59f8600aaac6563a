"""Cells as graphs: when two are the same network, and what their structure is. No torch."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, permutations, product
from typing import NamedTuple

import numpy as np

from hesm.core import Array

MOST_NUMBERINGS = 720
DEEPEST_COUNTED = 3


class Edge(NamedTuple):
    node: int
    input: int
    operation: str


class Graph(NamedTuple):
    """Nodes below `inputs` are given; each other node sums its `edges`, which are in node order."""

    edges: tuple[Edge, ...]
    outputs: tuple[int, ...]
    inputs: int

    def live_edges(self) -> list[Edge]:
        """Those on some path from an input to an output."""
        fed, forward = set(range(self.inputs)), []
        for edge in self.edges:
            if edge.input in fed and edge.operation != "none":
                fed.add(edge.node)
                forward.append(edge)
        read, live = set(self.outputs), []
        for edge in reversed(forward):
            if edge.node in read:
                read.add(edge.input)
                live.append(edge)
        return live[::-1]

    def canonical(self) -> Hashable:
        """The least form of the live edges, over all numberings of the inner nodes."""
        edges = self.live_edges()
        incoming: dict[int, list[tuple[str, int]]] = {node: [] for node in self.outputs}
        for node, source, name in edges:
            incoming.setdefault(node, []).append((name, min(source, self.inputs)))
        # Only nodes that look alike from their own edges can trade places.
        alike: dict[tuple[tuple[str, int], ...], list[int]] = {}
        for node, own in incoming.items():
            alike.setdefault(tuple(sorted(own)), []).append(node)
        groups = [alike[key] for key in sorted(alike)]
        if math.prod(math.factorial(len(each)) for each in groups) > MOST_NUMBERINGS:
            return self

        def renumbered(
            order: Iterable[Sequence[int]],
        ) -> tuple[list[tuple[int, int, str]], list[int]]:
            new = {old: number for number, old in enumerate(chain(range(self.inputs), *order))}
            return (
                sorted([(new[node], new[source], name) for node, source, name in edges]),
                sorted([new[node] for node in self.outputs]),
            )

        least_edges, outputs = min(map(renumbered, product(*map(permutations, groups))))
        return tuple(least_edges), tuple(outputs)


class Structure:
    """Counts of live edges, degrees and paths, for each operation and each family of them.

    The idea is that of GRAF (Kadlecová et al., ICML 2024). All operations are treated alike.
    """

    def __init__(self, operations: Sequence[str]) -> None:
        names = [name for name in operations if name != "none"]
        families = [{name for name in names if word in name} for word in ("conv", "pool", "")]
        kinds = [{name} for name in names] + [each for each in families if len(each) > 1]
        self._index = {name: index for index, name in enumerate(names)}
        self._kinds = np.array([[name in kind for kind in kinds] for name in names], np.float32)
        self._changes = np.array([name != "skip_connect" for name in names], np.float32)

    def features(self, graph: Graph) -> Array:
        width = len(self._index)
        degrees = np.zeros((3, width), np.float32)  # all edges, from an input, into an output
        paths = {node: [(0,) * width] for node in range(graph.inputs)}  # operations on each
        for node, source, name in graph.live_edges():
            at = self._index[name]
            degrees[:, at] += 1, source < graph.inputs, node in graph.outputs
            longer = [(*each[:at], each[at] + 1, *each[at + 1 :]) for each in paths[source]]
            paths.setdefault(node, []).extend(longer)
        whole = [each for node in graph.outputs for each in paths.get(node, ())]
        counts = np.array(whole or [(0,) * width], np.float32)
        along, depths = counts @ self._kinds, counts @ self._changes
        by_depth = np.bincount(
            np.minimum(depths, DEEPEST_COUNTED).astype(int), minlength=DEEPEST_COUNTED + 1
        ) * bool(whole)
        return np.concatenate(
            [
                (degrees @ self._kinds).ravel(),
                along.max(axis=0),
                along.min(axis=0),
                along.mean(axis=0),
                by_depth,
                by_depth > 0,
            ],
            dtype=np.float32,
        )
