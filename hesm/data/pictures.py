"""Decodes one image file, with all the depth and bands that it has."""

import io
import logging
import warnings
from contextlib import suppress
from functools import cache
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

MAX_PIXELS = 150_000_000
# Named, because Pillow hands some other formats to outside programs.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "JPEG2000", "AVIF")
HEIF_SUFFIXES = (".heic", ".heif", ".hif")
TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
DRAFT_MARGIN = 4
JPEG_END, MAX_MISSING = b"\xff\xd9", 0.1  # the share of a JPEG's rows that may be cut off

for library in ("PIL", "tifffile", "imagecodecs"):  # or they print what we report in our own words
    logging.getLogger(library).addHandler(logging.NullHandler())


class Picture(NamedTuple):
    values: Any  # a Pillow image of 8 bits or, if deeper, an array of (height, width, bands)
    size: tuple[int, int]  # the height and width in the file, which `values` may be reduced from
    orientation: int = 1  # as EXIF has it
    profile: bytes | None = None  # of its colours
    is_jpeg: bool = False

    @classmethod
    def of_image(cls, image: Image.Image, size: tuple[int, int] | None = None) -> Picture:
        image.load()  # which turns a TIFF upright
        orientation, is_jpeg = 1, image.format in ("JPEG", "MPO")
        if not is_jpeg or "exif" in image.info:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):  # as viewers do
                orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
        values = np.asarray(image)[..., None] if image.mode in DEEP_MODES else image
        profile = image.info.get("icc_profile")
        return cls(values, size or image.size[::-1], orientation, profile, is_jpeg)

    @classmethod
    def of_array(cls, values: np.ndarray, orientation: int = 1, profile: Any = None) -> Picture:
        """Of (height, width, bands)."""
        shown = eight_bit_image(values) if values.dtype == np.uint8 else values
        return cls(shown, values.shape[:2], orientation, profile)

    @property
    def is_deep(self) -> bool:
        return isinstance(self.values, np.ndarray)

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.size[::-1] if self.orientation in (5, 6, 7, 8) else self.size


def eight_bit_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray(values[..., 0] if values.shape[-1] == 1 else values)


@cache
def image_suffixes() -> tuple[str, ...]:
    known = Image.registered_extensions()
    return (*(x for x, name in known.items() if name in (*FORMATS, "MPO")), *HEIF_SUFFIXES)


def reduction(size: tuple[int, int], side: int | None) -> int:
    """How many times smaller a JPEG is decoded, when only a `side` of so many pixels is needed."""
    return next((x for x in (8, 4, 2) if side and min(size) // (DRAFT_MARGIN * side) >= x), 1)


def read_picture(file: IO[bytes], side: int | None = None) -> Picture:
    """Given the `side` that will be needed, a far larger JPEG is decoded at a reduced scale."""
    start = file.read(26)
    file.seek(0)
    if start.startswith(TIFF_STARTS) and (picture := _read_tiff(file)):
        return picture
    image = open_image(file, _with_heif() if start[4:8] == b"ftyp" else FORMATS)
    if image.format == "PNG" and start[24] == 16 and image.mode not in DEEP_MODES:
        import imagecodecs  # Pillow keeps only the top 8 bits of each colour

        file.seek(0)
        return Picture.of_array(imagecodecs.png_decode(file.read()))
    size = image.height, image.width
    try:
        return Picture.of_image(drafted(image, side), size)
    except OSError as error:
        if image.format != "JPEG" or "truncated" not in str(error):
            raise
    file.seek(0)
    return Picture.of_image(_complete_jpeg(file.read(), side), size)


def open_image(file: IO[bytes], formats: tuple[str, ...] = FORMATS) -> Image.Image:
    """Read the header only, and refuse an image that is too large."""
    with warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=formats)
        except UnidentifiedImageError:
            raise ValueError(
                f"not an image in a known format ({', '.join(FORMATS)}, HEIC)"
            ) from None
        except Image.DecompressionBombError:
            raise _too_large() from None
    if image.width * image.height > MAX_PIXELS:
        raise _too_large()
    return image


def drafted(image: Image.Image, side: int | None) -> Image.Image:
    if side and image.format in ("JPEG", "MPO") and reduction(image.size, side) > 1:
        image.draft(None, (DRAFT_MARGIN * side,) * 2)
    return image


def _too_large() -> ValueError:
    return ValueError(f"over the limit of {MAX_PIXELS:,} pixels")


@cache
def _with_heif() -> tuple[str, ...]:
    import pillow_heif

    pillow_heif.register_heif_opener()
    return *FORMATS, "HEIF"


def _complete_jpeg(content: bytes, side: int | None) -> Image.Image:
    """One that lacks its end. The rows that are missing depend on what is put in its place."""
    plain, padded = (
        drafted(open_image(io.BytesIO(content + filler + JPEG_END)), side)
        for filler in (b"", b"\x55\xa7" * 256)
    )
    differing = np.flatnonzero(
        (np.asarray(plain) != np.asarray(padded)).reshape(plain.height, -1).any(1)
    )
    if len(differing) and (missing := 1 - differing[0] / plain.height) > MAX_MISSING:
        raise ValueError(f"the file is cut off, and lacks {missing:.0%} of the image")
    return plain


def _read_tiff(file: IO[bytes]) -> Picture | None:
    """None for the kinds that Pillow converts better, such as palettes and CMYK."""
    import tifffile

    with tifffile.TiffFile(file) as tiff:
        series, page = tiff.series[0], tiff.pages.first
        area = page.imagelength * page.imagewidth
        if area > MAX_PIXELS:
            raise _too_large()
        if (bands := series.size // area) > page.samplesperpixel or bands > 4:
            kind = "bands" if bands == page.samplesperpixel else "bands or pages"
            raise ValueError(
                f"it has {bands} {kind}, and hesm reads grey or three colours. Save the ones that "
                "matter as a grey or RGB image"
            )
        is_plain = page.photometric in (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)
        if not is_plain or page.bitspersample < 8:
            return None
        values = np.moveaxis(page.asarray(squeeze=False)[:, 0], 0, -1)
        values = values.reshape(page.imagelength, page.imagewidth, bands)
        return Picture.of_array(values, int(page.tags.valueof("Orientation", 1)), page.iccprofile)
