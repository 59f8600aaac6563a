"""Layers that give the same values as torch's own, but train faster on a CPU."""

from hesm.nn.layers.depthwise import AveragePool, Depthwise
from hesm.nn.layers.folding import Folding, folded
from hesm.nn.layers.layout import spatial_mean
from hesm.nn.layers.network import DropPath, Network, Regularised
from hesm.nn.layers.norm import BatchNorm
from hesm.nn.layers.winograd import Conv3x3

__all__ = [
    "AveragePool",
    "BatchNorm",
    "Conv3x3",
    "Depthwise",
    "DropPath",
    "Folding",
    "Network",
    "Regularised",
    "folded",
    "spatial_mean",
]
