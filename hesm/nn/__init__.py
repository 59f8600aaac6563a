"""What trainable spaces share: operations, cells, stems and heads, and shared weights."""

from hesm.nn.cell import Cell, DropPath
from hesm.nn.folding import Folding
from hesm.nn.network import Head, Network, auxiliary_head, stem
from hesm.nn.norm import BatchNorm
from hesm.nn.operations import OPERATIONS, Rectified, convolution, factorized_reduce
from hesm.nn.parts import Parts
from hesm.trainable import Stack, TrainableSpace

__all__ = [
    "OPERATIONS",
    "BatchNorm",
    "Cell",
    "DropPath",
    "Folding",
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
