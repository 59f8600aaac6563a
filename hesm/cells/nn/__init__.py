"""The modules that networks of cells are made of, and the store that shares their weights."""

from hesm.cells.nn.cell import Cell
from hesm.cells.nn.ends import Head, auxiliary_head, stem
from hesm.cells.nn.operations import OPERATIONS, Rectified, convolution, factorized_reduce
from hesm.cells.nn.parts import Parts
from hesm.cells.nn.supernet import SupernetTask

__all__ = [
    "OPERATIONS",
    "Cell",
    "Head",
    "Parts",
    "Rectified",
    "SupernetTask",
    "auxiliary_head",
    "convolution",
    "factorized_reduce",
    "stem",
]
