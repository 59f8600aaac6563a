"""Images from any source, as one uint8 data set with fixed splits. No torch is imported."""

from hesm.data.arrays import from_arrays
from hesm.data.cache import cache_folder, cached, file_version, require_room
from hesm.data.catalogue import (
    SPLIT_NAMES,
    Catalogue,
    Split,
    listing,
    number_classes,
    split_named,
    words,
)
from hesm.data.dataset import ImageSet, decode_test_split, load, load_at
from hesm.data.pictures import image_suffixes
from hesm.data.pixels import RULES, PixelRule, Pixels, Shape
from hesm.data.rows import Row, check_spelling, parse_rows, read_rows
from hesm.data.selection import NO_GROUPS, Selection
from hesm.data.source import Source, find
from hesm.data.splitting import expected_counts
from hesm.data.stores import Files
from hesm.data.tree import Place, Scan, Tree, is_clutter, may_be_image, scan, subfolders

__all__ = [
    "NO_GROUPS",
    "RULES",
    "SPLIT_NAMES",
    "Catalogue",
    "Files",
    "ImageSet",
    "PixelRule",
    "Pixels",
    "Place",
    "Row",
    "Scan",
    "Selection",
    "Shape",
    "Source",
    "Split",
    "Tree",
    "cache_folder",
    "cached",
    "check_spelling",
    "decode_test_split",
    "expected_counts",
    "file_version",
    "find",
    "from_arrays",
    "image_suffixes",
    "is_clutter",
    "listing",
    "load",
    "load_at",
    "may_be_image",
    "number_classes",
    "parse_rows",
    "read_rows",
    "require_room",
    "scan",
    "split_named",
    "subfolders",
    "words",
]
