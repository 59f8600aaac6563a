"""The NAS-Bench-201 cell: four nodes, six edges, five operations."""

import re
from collections.abc import Hashable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from hesm.cells import CellSpace, Stack, Structure
from hesm.core import Array, CategoricalSpace, Edge, Graph, InputError, Picks, unknown

if TYPE_CHECKING:
    from hesm.cells.nn import Parts
    from hesm.nn.layers import Network

OPERATIONS = ("none", "skip_connect", "nor_conv_1x1", "nor_conv_3x3", "avg_pool_3x3")
POSITIONS = [(node, source) for node in (1, 2, 3) for source in range(node)]
TEMPLATE = "|{}~0|+|{}~0|{}~1|+|{}~0|{}~1|{}~2|"
PATTERN = re.compile(re.escape(TEMPLATE).replace(r"\{\}", r"(\w+)"))
STRUCTURE = Structure(OPERATIONS)


class Nb201Space(CategoricalSpace, CellSpace[Picks]):
    """15,625 cells. An architecture is the index of each edge's operation."""

    sizes = (len(OPERATIONS),) * len(POSITIONS)
    # A convolution that starts as the identity would look like a shortcut to a short training.
    starts_near_identity = False

    def features(self, architecture: Picks) -> Array:
        return _features(architecture)

    def canonical(self, architecture: Picks) -> Hashable:
        return _canonical(architecture)

    def parse(self, text: str) -> Picks:
        match = PATTERN.fullmatch("".join(text.lower().split()))
        if not match:
            example = self.format((3, 3, 3, 1, 2, 4))
            raise InputError(f"{text!r} is not a NAS-Bench-201 cell, such as {example}.")
        for name in match.groups():
            if name not in OPERATIONS:
                raise unknown("operation", name, OPERATIONS)
        return tuple(map(OPERATIONS.index, match.groups()))

    def format(self, architecture: Picks) -> str:
        return TEMPLATE.format(*(OPERATIONS[pick] for pick in architecture))

    def graphs(self, architecture: Picks) -> dict[str, Graph]:
        return {"cell": graph(architecture)}

    def choices(self, architecture: Picks) -> dict[str, str]:
        return {f"edge {x.input}→{x.node}": x.operation for x in graph(architecture).edges}

    def stack_cells(self, architecture: Picks, stack: Stack, parts: Parts) -> Network:
        from hesm_nb201.network import Nb201Network  # tables need no torch

        return Nb201Network(graph(architecture), stack, parts)


def graph(architecture: Picks) -> Graph:
    edges = (Edge(*at, OPERATIONS[pick]) for at, pick in zip(POSITIONS, architecture, strict=True))
    return Graph(tuple(edges), outputs=(3,), inputs=1)


@cache
def _features(architecture: Picks) -> Array:
    code = Nb201Space().encode(architecture)
    return np.concatenate([code, STRUCTURE.features(graph(architecture))])


@cache
def _canonical(architecture: Picks) -> str:
    return str(graph(architecture).canonical())  # a string remembers its hash
