"""A DARTS architecture as a value."""

from typing import NamedTuple

from hesm.graphs import Graph

INPUTS = 2  # nodes 0 and 1 are the outputs of the two cells before


class Genotype(NamedTuple):
    normal: Graph
    reduce: Graph
