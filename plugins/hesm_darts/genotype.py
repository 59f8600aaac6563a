"""A DARTS architecture as a value."""

from typing import NamedTuple

from hesm.core import Graph

INPUTS = 2  # nodes 0 and 1 are the outputs of the two cells before
# Those that are searched, in the paper's order.
OPERATIONS = (
    "none",
    "max_pool_3x3",
    "avg_pool_3x3",
    "skip_connect",
    "sep_conv_3x3",
    "sep_conv_5x5",
    "dil_conv_3x3",
    "dil_conv_5x5",
)


class Genotype(NamedTuple):
    normal: Graph
    reduce: Graph
