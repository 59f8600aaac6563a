"""How images were decoded and split under `data_rules = 1`, which older runs and models keep."""

from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from hesm.core import derive_rng
from hesm.data.pictures import Picture, drafted, open_image

HELD_OUT_SHARE, MAX_HELD_OUT = 0.15, 5000


def read_picture(file: IO[bytes], side: int | None) -> Picture:
    image = open_image(file)
    is_turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    # Pillow gives a TIFF's size as it will be once turned.
    size = image.size if is_turned and image.format != "TIFF" else image.size[::-1]
    return picture_of(drafted(image, side), size)


def picture_of(image: Image.Image, size: tuple[int, int] | None = None) -> Picture:
    """Colour profiles are ignored, and 16 bits are always divided by 257."""
    format = image.format
    if format != "JPEG" or "exif" in image.info:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image, np.float32) * (255 if image.mode == "F" else 1 / 257)
        if not -1 <= values.min() <= values.max() <= 256 or (image.mode, format) == ("I", "TIFF"):
            raise ValueError("its 32-bit values have no agreed white; save it with 8 or 16 bits")
        image = Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
    image.load()
    return Picture(image, size or image.size[::-1])


def draw_places(digests: NDArray[np.uint64], labels: NDArray[np.int64], seed: int) -> np.ndarray:
    """For each image, 0 if the first missing split gets it, 1 if the second, and so on."""
    _, firsts, groups = np.unique(digests, return_index=True, return_inverse=True)
    labels, counts = labels[firsts], np.bincount(labels[firsts])
    order = np.argsort(labels + derive_rng(seed, "split").random(len(digests))[firsts])
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(firsts))
    quota = np.maximum((counts * share).round().astype(np.int64), 1)
    return (rank // quota[labels])[groups]
