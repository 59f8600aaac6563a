"""A network as a graph of operations, and a test of whether two graphs are the same network."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, permutations, product
from typing import NamedTuple

MAX_NUMBERINGS = 720  # a graph with more is only taken as equal to itself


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
        """The edges that lie on a path from an input to an output."""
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
        """A key that ignores dead edges and the way that the inner nodes are numbered."""
        edges = self.live_edges()
        incoming: dict[int, list[tuple[str, int]]] = {node: [] for node in self.outputs}
        for node, source, name in edges:
            incoming.setdefault(node, []).append((name, min(source, self.inputs)))
        # Two nodes can swap numbers only if their incoming edges are alike.
        alike: dict[tuple[tuple[str, int], ...], list[int]] = {}
        for node, own in incoming.items():
            alike.setdefault(tuple(sorted(own)), []).append(node)
        groups = [alike[key] for key in sorted(alike)]
        if math.prod(math.factorial(len(each)) for each in groups) > MAX_NUMBERINGS:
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
