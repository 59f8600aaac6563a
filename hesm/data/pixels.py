"""The one way from a decoded image to the pixels that a network sees."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hesm.data.pictures import DRAFT_MARGIN, Picture, eight_bit_image

type Pixels = NDArray[np.uint8]

RULES = 2  # the number of today's rules for reading and splitting; `hesm.data.legacy` has the first
RESIZE_RULE = "stretch to the input's height and width with Pillow's Image.resize(..., BILINEAR)"
OUTLIERS = 0.1  # percent of an image's values, at either end, may be clipped
FILL_VALUES = (0, 65535, -9999, -32768, 32767)
FAR = 4  # times the usual range
NARROW = 16  # an image that spans less than this share of its range would lose its contrast
SAMPLED_SIDE = 256  # about so many rows and columns of an image tell its range
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class Shape(NamedTuple):
    height: int
    width: int
    colours: int


@dataclass(frozen=True)
class PixelRule:
    """What is decided once for a whole set of images. It travels with the model."""

    value_range: tuple[float, float] | None = None  # that becomes 0 to 255, in a deeper image
    drops_last_band: bool = False  # of two or four, as it holds a measurement and not transparency
    rules: int = RULES

    def shown(self, picture: Picture) -> Image.Image:
        """Upright, 8 bits deep, in sRGB, on white, and in mode L or RGB."""
        image = self._eight_bits(picture.values) if picture.is_deep else picture.values
        if picture.orientation in TURNS:
            image = image.transpose(TURNS[picture.orientation])
        if self.drops_last_band and image.mode in ("LA", "RGBA"):
            image = image.convert(image.mode[:-1])
        if picture.profile and not picture.is_deep:
            transform = _to_srgb(picture.profile, image.mode)
            image = transform.apply(image) if transform else image
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        return image if image.mode in ("L", "RGB") else image.convert("RGB")

    def _eight_bits(self, values: np.ndarray) -> Image.Image:
        colours, rest = _colours_and_rest(values)
        low, high = self.value_range or _usual_range(colours)
        scaled = (colours.astype(np.float32) - np.float32(low)) * np.float32(255 / (high - low))
        if rest.size:
            scaled = np.dstack([scaled, rest * np.float32(255 / _white(values))])
        return eight_bit_image(np.nan_to_num(scaled).round().clip(0, 255).astype(np.uint8))

    def in_words(self, side: int) -> str:
        """For a program that prepares images for a model whose longer side is `side`."""
        low, high = self.value_range or (0, "65535 (or 1, if they are fractions)")
        steps = [
            "turn the image by its EXIF tag",
            f"scale values of over 8 bits from {low} to {high} into 0 to 255, round and clip",
        ]
        if self.rules > 1:
            steps.insert(
                0, f"decode a JPEG after Pillow's draft(None, {(DRAFT_MARGIN * side,) * 2})"
            )
            steps.append("convert any colour profile to sRGB")
        steps.append(
            "drop any second or fourth band" if self.drops_last_band else "lay it on white"
        )
        return "; ".join(steps)

    def notes(self) -> Iterable[str]:
        if self.value_range not in (None, (0, 1), (0, 65535)):
            low, high = self.value_range or ()
            yield f"Values from {low:g} to {high:g} become 0 to 255, in training and in prediction."
        if self.drops_last_band:
            yield (
                "The images' fourth band (or second, in grey ones) holds measurements and not "
                "transparency. It is left out, and the other bands are kept."
            )


def needs_a_rule(picture: Picture) -> bool:
    return picture.is_deep or picture.values.mode in ("LA", "RGBA")


def fit_rule(pictures: Iterable[Picture]) -> PixelRule:
    """From a sample of a set's images."""
    ranges, whites, is_measured = [], [], []
    for picture in filter(needs_a_rule, pictures):
        step = max(max(picture.size) // SAMPLED_SIDE, 1)
        values = np.asarray(picture.values)[::step, ::step]
        colours, rest = _colours_and_rest(values)
        if rest.size:
            is_measured.append(_is_measurement(rest, _white(values)) and np.ptp(colours) > 0)
        if picture.is_deep and (finite := colours[np.isfinite(colours)]).size:
            ranges.append(_range_of(finite))
            whites.append(_white(values))
    drops_last_band = bool(2 * sum(is_measured) > len(is_measured))
    if not ranges:
        return PixelRule(None, drops_last_band)
    (low, high), white = _common_range(np.array(ranges, np.float64)), max(whites)
    is_usual = low >= 0 and high <= white and high - low > white / 2
    return PixelRule((0, white) if is_usual or low == high else (low, high), drops_last_band)


def _range_of(values: np.ndarray) -> np.ndarray:
    """Without the values that stand for text or for no data, if those lie far from the rest."""
    real = values[~np.isin(values, FILL_VALUES) & (np.abs(values) < 1e30)]
    whole, narrow = (
        np.percentile(
            each if len(each) else values, [OUTLIERS, 100 - OUTLIERS], method="nearest"
        ).astype(np.float64)
        for each in (values, real)
    )
    return narrow if 0 < FAR * np.ptp(narrow) < np.ptp(whole) else whole


def _common_range(ranges: np.ndarray) -> tuple[float, float]:
    """Of all images but those that lie far outside the range of most."""
    lows, highs = ranges.T
    low, high = np.quantile(lows, 0.1, method="nearest"), np.quantile(highs, 0.9, method="nearest")
    reach = FAR * (high - low) or np.inf
    return float(lows[lows >= low - reach].min()), float(highs[highs <= high + reach].max())


def _is_measurement(band: np.ndarray, white: float) -> bool:
    """Transparency is even, or else mostly either full or none."""
    return bool(np.ptp(band) > 0 and np.isin(band, (0, white)).mean() < 0.5)


def _colours_and_rest(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = 1 if values.shape[-1] < 3 else 3
    return values[..., :count], values[..., count:]


def _white(values: np.ndarray) -> float:
    return 1 if values.dtype.kind == "f" else 255 if values.dtype.itemsize == 1 else 65535


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    """For a deep image in a set of 8-bit ones."""
    low, high, white = np.nanmin(values), np.nanmax(values), _white(values)
    if not (-white / 255 <= low and white / NARROW < high <= white * 256 / 255):
        raise ValueError(
            f"its values run from {low:g} to {high:g}, but the training images have 8 bits. "
            "Save it as they are"
        )
    return 0, white


@lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """None if the colours are to stay as they are, as a viewer leaves them after a bad profile."""
    from PIL import ImageCms

    if mode not in ("RGB", "RGBA", "CMYK"):
        return None
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB"):
            return None
        target = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(source, target, mode, "RGB" if mode == "CMYK" else mode)
    except OSError, ImageCms.PyCMSError:
        return None


def fit(image: Image.Image, shape: Shape) -> Pixels:
    """The pixels of a `shown` image, by `RESIZE_RULE`."""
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
