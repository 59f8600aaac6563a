"""What trainable spaces share: operations, cells, stems and heads, and shared weights."""

from hesm.nn.cell import Cell, DropPath
from hesm.nn.network import Head, Network, Stack, TrainableSpace, auxiliary_head, stem
from hesm.nn.operations import OPERATIONS, Rectified, convolution, factorized_reduce
from hesm.nn.parts import Parts

__all__ = [
    "OPERATIONS",
    "Cell",
    "DropPath",
    "Head",
    "Network",
    "Parts",
    "Rectified",
    "Stack",
    "TrainableSpace",
    "auxiliary_head",
    "convolution",
    "factorized_reduce",
    "stem",
]
