"""Arrays as images: where their channels are, and which values mean black and white."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from hesm.core import InputError
from hesm.data.pixels import NARROW

CHANNEL_COUNTS = (1, 3, 4)
SAMPLE = 256
OVERSHOOT = 0.15  # of the range; resizing and noise leave some values just outside it


class ValueRange(NamedTuple):
    low: Any = 0.0  # one number, or one for each channel
    high: Any = 255.0
    is_certain: bool = True
    is_deep: bool = False  # if so, 8 bits of this range would lose detail, and a `PixelRule` scales

    def scale(self, values: Any) -> Any:
        return (values.astype(np.float32) - self.low) * (255 / (self.high - self.low))

    @property
    def unverified(self) -> list[list[float]] | None:
        return None if self.is_certain else [self.low.tolist(), self.high.tolist()]


def value_range(items: Any) -> ValueRange:
    """A usual range if the values fit one, or else each channel's own."""
    if not _needs_scaling(items):
        return ValueRange()
    if white := _usual_white(items):
        return ValueRange(high=white, is_deep=white == 65535 or _is_faint(items, white))
    low, high = _extremes(items, step=1)
    stretched = ValueRange(low, np.where(high > low, high, low + 1))
    # Normalised 8-bit images come back as whole numbers if they spanned black to white.
    values = np.concatenate([stretched.scale(each).ravel() for each in _sample(items)])
    levels = np.unique(values.round()).astype(np.int64)
    is_whole = np.abs(values - values.round()).max() < 0.05
    return stretched._replace(is_certain=bool(is_whole and np.gcd.reduce(levels) in (1, 255)))


def check_same_range(train: ValueRange, items: Any) -> None:
    if not _needs_scaling(items) or not (white := _usual_white(items)):
        return
    if np.ndim(train.high) == 0 and white != train.high:
        raise InputError(
            f"The training images run from 0 to {train.high:g}, but another split's from 0 to "
            f"{white:g}. Scale them alike."
        )


def _is_faint(items: Any, white: float) -> bool:
    """Whether the values span only a few of 256 levels, and lie between them."""
    levels = np.concatenate([each.ravel() for each in _sample(items)]) * (255 / white)
    return bool(np.ptp(levels) < 256 / NARROW and np.abs(levels - levels.round()).max() > 0.05)


def _needs_scaling(items: Any) -> bool:
    is_array = len(items) and not isinstance(items[0], Image.Image | str | Path)
    return bool(is_array) and channels_last(items[0]).dtype != np.uint8


def _usual_white(items: Any) -> float | None:
    low, high = _extremes(items, step=max(len(items) // SAMPLE, 1))
    first = channels_last(items[0])
    whites = [1.0]
    # Fractions that stay small were never 0 to 255, and would lose their detail if read so.
    if (first == first.round()).all() or high.max() > 32:
        whites += [255.0] + [65535.0] * (first.dtype == np.uint16)
    slack = OVERSHOOT * (first.dtype.kind == "f")
    return next((x for x in whites if -slack * x <= low.min() <= high.max() <= x + slack * x), None)


def _sample(items: Any, step: int | None = None) -> Any:
    for index in range(0, len(items), step or max(len(items) // 8, 1)):
        yield np.nan_to_num(channels_last(items[index]), posinf=0, neginf=0)


def _extremes(items: Any, step: int) -> tuple[Any, Any]:
    """The least and the greatest value of each channel."""
    low, high = np.array(np.inf), np.array(-np.inf)
    for values in _sample(items, step):
        low, high = np.minimum(low, values.min((0, 1))), np.maximum(high, values.max((0, 1)))
    return low, high


def channels_last(item: Any) -> Any:
    is_tensor = hasattr(item, "detach")
    if is_tensor:
        item = (item.float() if item.is_floating_point() else item).numpy(force=True)
    values = np.asarray(item)
    if values.dtype.kind in "buif":
        if values.ndim == 2:
            return values[..., None]
        if values.ndim == 3:
            first, last = values.shape[0] in CHANNEL_COUNTS, values.shape[-1] in CHANNEL_COUNTS
            if first and (is_tensor or not last):
                return values.transpose(1, 2, 0)
            if last:
                return values
    raise InputError(
        f"An image has the shape {values.shape} and the type {values.dtype}. Expected numbers in "
        "the shape (height, width), with 1, 3 or 4 channels before or after, or with none."
    )
