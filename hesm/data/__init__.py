"""Images from any source, as one uint8 data set with fixed splits. No torch is imported."""

from hesm.data.catalogue import Catalogue
from hesm.data.dataset import ImageSet, load
from hesm.data.pixels import Shape
from hesm.data.sources import find

__all__ = ["Catalogue", "ImageSet", "Shape", "find", "load"]
