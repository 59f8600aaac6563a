"""A DARTS architecture as a value, and when two of them are the same network."""

from collections.abc import Hashable
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

from hesm.nn import Edge

INPUTS = 2  # nodes 0 and 1 are the outputs of the two cells before
MOST_NODES_RENUMBERED = 6


class Wiring(NamedTuple):
    """One cell: its edges, ordered by node, and the nodes that it concatenates."""

    edges: tuple[Edge, ...]
    outputs: tuple[int, ...]


class Genotype(NamedTuple):
    normal: Wiring
    reduce: Wiring


@lru_cache(maxsize=4096)
def canonical(cell: Wiring) -> Hashable:
    """The least form of a cell over all numberings of its live inner nodes."""
    live, edges = set(cell.outputs), []
    for edge in reversed(cell.edges):
        if edge.node in live and edge.operation != "none":
            live.add(edge.input)
            edges.append(edge)
    inner = sorted(live - set(range(INPUTS)))
    if len(inner) > MOST_NODES_RENUMBERED:
        return cell

    def renumbered(order: tuple[int, ...]) -> tuple[tuple[tuple[int, int, str], ...], ...]:
        new = {old: number for number, old in enumerate((*range(INPUTS), *order))}
        return (
            tuple(sorted((new[node], new[source], name) for node, source, name in edges)),
            tuple(sorted((new[node], 0, "") for node in cell.outputs)),
        )

    return min(map(renumbered, permutations(inner)))
