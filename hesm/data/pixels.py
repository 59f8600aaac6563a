"""One image, from its file to the pixels that a network sees."""

import warnings
from functools import cache
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

type Pixels = NDArray[np.uint8]

MAX_PIXELS = 150_000_000
# Named, because Pillow hands some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")
RESIZE_RULE = "stretch to the input's height and width with Pillow's Image.resize(..., BILINEAR)"
DRAFT_MARGIN = 4


class Shape(NamedTuple):
    height: int
    width: int
    colours: int


def open_image(file: str | IO[bytes]) -> Image.Image:
    """Read the header only, and refuse an image that is too large."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        try:
            image = Image.open(file, formats=FORMATS)
        except UnidentifiedImageError:
            raise ValueError(f"not an image in a known format ({', '.join(FORMATS)})") from None
        except Image.DecompressionBombError:
            raise ValueError(f"over the limit of {MAX_PIXELS:,} pixels") from None
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise ValueError(f"over the limit of {MAX_PIXELS:,} pixels")
    if image.format == "TIFF":
        image.filename = ""  # or Pillow maps the file into memory, which garbles a turned one
    return image


@cache
def image_suffixes() -> tuple[str, ...]:
    known = Image.registered_extensions()
    return tuple(suffix for suffix, name in known.items() if name in FORMATS)


def upright_size(image: Image.Image) -> tuple[int, int]:
    """Height and width as a viewer shows them."""
    is_turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    # Pillow gives a TIFF's size as it will be once turned.
    return image.size if is_turned and image.format != "TIFF" else image.size[::-1]


def as_shown(image: Image.Image, side: int | None = None) -> Image.Image:
    """Upright, 8 bits deep, on white, and in mode L or RGB.

    Given the `side` that will be needed, a far larger JPEG is decoded at a reduced scale.
    """
    if side and min(image.size) >= 2 * DRAFT_MARGIN * side:
        image.draft(None, (DRAFT_MARGIN * side,) * 2)
    format = image.format
    if format != "JPEG" or "exif" in image.info:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image, np.float32) * (255 if image.mode == "F" else 1 / 257)
        if not -1 <= values.min() <= values.max() <= 256 or (image.mode, format) == ("I", "TIFF"):
            raise ValueError("its 32-bit values have no agreed white; save it with 8 or 16 bits")
        return Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def fit(image: Image.Image, shape: Shape) -> Pixels:
    """The pixels of an `as_shown` image, by `RESIZE_RULE`."""
    mode, size = "L" if shape.colours == 1 else "RGB", (shape.width, shape.height)
    if image.mode != mode:
        image = image.convert(mode)
    if image.size != size:
        image = image.resize(size, Image.Resampling.BILINEAR)
    return np.frombuffer(image.tobytes(), np.uint8).reshape(shape)


def has_colour(image: Image.Image) -> bool:
    if image.mode == "L":
        return False
    values = np.asarray(image)
    return bool((values != values[..., :1]).any())
