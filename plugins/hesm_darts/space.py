"""Sampling, variation and encoding of DARTS cells."""

from collections.abc import Hashable
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from pydantic import Field

from hesm.cells import CellSpace, Stack, Structure
from hesm.core import Array, Edge, Graph, InputError, Options
from hesm_darts.genotype import INPUTS, OPERATIONS, Genotype
from hesm_darts.text import format_genotype, parse_genotype

if TYPE_CHECKING:
    from hesm.cells.nn import Parts
    from hesm.nn.layers import Network

NODES = (2, 3, 4, 5)
POSITIONS = [(node, source) for node in NODES for source in range(node)]
COLUMNS = {
    Edge(*position, operation): row * len(OPERATIONS) + column
    for row, position in enumerate(POSITIONS)
    for column, operation in enumerate(OPERATIONS)
}
# Offspring mostly share a cell with a parent.
_canonical = lru_cache(maxsize=8192)(Graph.canonical)
_structure = lru_cache(maxsize=8192)(Structure(OPERATIONS).features)


class DartsOptions(Options):
    free_edges: bool = Field(
        False, description="Let all 14 edges take any operation, not two inputs for each node."
    )


class DartsSpace(CellSpace[Genotype]):
    """A normal and a reduction cell, each with 4 inner nodes, 14 edges and 8 operations."""

    Options = DartsOptions
    options: DartsOptions

    @property
    def _choices(self) -> tuple[str, ...]:
        # With two inputs a node, `none` stands for the edges that were not chosen.
        return OPERATIONS if self.options.free_edges else OPERATIONS[1:]

    def sample(self, rng: Generator) -> Genotype:
        return Genotype(self._sample_cell(rng), self._sample_cell(rng))

    def _sample_cell(self, rng: Generator) -> Graph:
        positions = POSITIONS
        if not self.options.free_edges:
            positions = [
                (node, source)
                for node in NODES
                for source in sorted(rng.permutation(node)[:INPUTS].tolist())
            ]
        picks = rng.integers(len(self._choices), size=len(positions))
        edges = (Edge(*at, self._choices[pick]) for at, pick in zip(positions, picks, strict=True))
        return Graph(tuple(edges), NODES, INPUTS)

    def mutate(self, architecture: Genotype, rng: Generator) -> Genotype:
        """Change one edge's operation or, where its node has an unused input, its input."""
        cells = list(architecture)
        which = rng.integers(len(cells))
        edges = list(cells[which].edges)
        edge = edges.pop(rng.integers(len(edges)))
        used = {each.input for each in cells[which].edges if each.node == edge.node}
        changes = [edge._replace(operation=x) for x in self._choices if x != edge.operation]
        changes += [edge._replace(input=x) for x in range(edge.node) if x not in used]
        edges.append(changes[rng.integers(len(changes))])
        cells[which] = cells[which]._replace(edges=tuple(sorted(edges)))
        return Genotype(*cells)

    def cross(self, first: Genotype, second: Genotype, rng: Generator) -> Genotype:
        """Take each node, with its incoming edges, from either parent."""
        cells = []
        for parents in zip(first, second, strict=True):
            donors = zip(NODES, rng.integers(2, size=len(NODES)), strict=True)
            edges = (x for node, donor in donors for x in parents[donor].edges if x.node == node)
            cells.append(Graph(tuple(edges), NODES, INPUTS))
        return Genotype(*cells)

    def encode(self, architecture: Genotype) -> Array:
        """2×14×8 counts of each operation on each edge; an unused edge counts as `none`."""
        code = np.zeros((2, len(POSITIONS), len(OPERATIONS)), np.float32)
        for counts, cell in zip(code.reshape(2, -1), architecture, strict=True):
            for edge in cell.edges:
                if edge not in COLUMNS:
                    raise InputError(f"The 2×14×8 encoding has no place for {edge}.")
                counts[COLUMNS[edge]] += 1
        code[..., 0] += ~code.any(axis=-1)
        return code.ravel()

    def features(self, architecture: Genotype) -> Array:
        return np.concatenate([self.encode(architecture), *map(_structure, architecture)])

    def canonical(self, architecture: Genotype) -> Hashable:
        return tuple(map(_canonical, architecture))

    def parse(self, text: str) -> Genotype:
        return parse_genotype(text)

    def format(self, architecture: Genotype) -> str:
        return format_genotype(architecture)

    def graphs(self, architecture: Genotype) -> dict[str, Graph]:
        return {"normal cell": architecture.normal, "reduction cell": architecture.reduce}

    def choices(self, architecture: Genotype) -> dict[str, int]:
        """Counts in each cell: a search measures too few to tell of single edges."""
        counts = {}
        for name, cell in zip(architecture._fields, architecture, strict=True):
            edges = cell.live_edges()
            for operation in OPERATIONS[1:]:
                counts[f"{name}: {operation} count"] = sum(x.operation == operation for x in edges)
            counts[f"{name}: inner edge count"] = sum(x.input >= INPUTS for x in edges)
        return counts

    def stack_cells(self, architecture: Genotype, stack: Stack, parts: Parts) -> Network:
        from hesm_darts.network import DartsNetwork  # tables and reports need no torch

        return DartsNetwork(architecture, stack, parts)
