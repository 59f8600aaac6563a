"""What spaces of stacked cells share. The modules, which need torch, are in `hesm.cells.nn`."""

from hesm.cells.features import Structure
from hesm.cells.sizes import Stack
from hesm.cells.space import CellSpace

__all__ = ["CellSpace", "Stack", "Structure"]
