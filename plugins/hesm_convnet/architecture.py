"""A plain convolutional network, as a value and as text."""

import math
import re
from typing import NamedTuple

from hesm.core import InputError
from hesm.data import Shape

SIZES = (8, 12, 16, 20, 24, 28, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256)
STEMS = (1, 2, 4)
WIDTHS = (8, 16, 24, 32, 40, 48, 64, 80, 96, 112, 128, 160, 192, 256, 320, 384, 512)
DEPTHS = (1, 2, 3, 4)
KERNELS = (3, 5)
DOWNSAMPLINGS = ("max", "stride")
POOLINGS = ("max", "mean")
MIN_STAGES, MAX_STAGES = 2, 6
MAX_WIDTH = 2048  # in a text, which need not keep to the lists above

STAGE = re.compile(r"([1-9]\d{0,3})x([1-9])(?:k([357]))?(s)?")
PATTERN = re.compile(
    r"convnet\(size=(?P<size>[1-9]\d{0,3}),stem=(?P<stem>[124]),stages=(?P<stages>[^,]{1,99}),"
    r"downsampling=(?P<downsampling>max|stride),shortcuts=(?P<shortcuts>yes|no),"
    r"pooling=(?P<pooling>max|mean)\)"
)


class ConvStage(NamedTuple):
    width: int  # channels
    depth: int = 2  # convolutions
    kernel: int = 3
    separable: bool = False

    def __str__(self) -> str:
        kernel = f"k{self.kernel}" * (self.kernel != 3)
        return f"{self.width}x{self.depth}{kernel}{'s' * self.separable}"


class Convnet(NamedTuple):
    size: int  # the input has about size × size pixels, in the images' own proportions
    stem: int  # its stride
    stages: tuple[ConvStage, ...]
    downsampling: str = "max"  # how each stage halves the feature map
    shortcuts: bool = False  # around all but the first convolution of each stage
    pooling: str = "max"  # how the last feature map becomes a vector

    def input(self, image: Shape) -> Shape:
        """Images are never enlarged."""
        factor = min(self.size / math.sqrt(image.height * image.width), 1)
        height, width = (max(round(side * factor), 1) for side in image[:2])
        return Shape(height, width, image.colours)

    def widened(self, factor: float) -> Convnet:
        """With the nearest of the usual widths."""
        stages = (x._replace(width=nearest(WIDTHS, factor * x.width)) for x in self.stages)
        return self._replace(stages=tuple(stages))

    def __str__(self) -> str:
        stages = "+".join(map(str, self.stages))
        return (
            f"convnet(size={self.size}, stem={self.stem}, stages={stages}, "
            f"downsampling={self.downsampling}, shortcuts={'yes' if self.shortcuts else 'no'}, "
            f"pooling={self.pooling})"
        )


PLAIN = Convnet(32, 1, (ConvStage(32), ConvStage(96), ConvStage(128)))


def nearest(values: tuple[int, ...], wanted: float) -> int:
    """By ratio."""
    return min(values, key=lambda each: max(each / wanted, wanted / each))


def parse_convnet(text: str) -> Convnet:
    match = PATTERN.fullmatch("".join(text.lower().split()))
    stages = [STAGE.fullmatch(each) for each in match["stages"].split("+")] if match else []
    if not (match and all(stages)):
        raise InputError(f"{text!r} is not a convolutional network, such as {PLAIN}.")
    parsed = tuple(
        ConvStage(int(x[1]), int(x[2]), int(x[3] or 3), bool(x[4])) for x in filter(None, stages)
    )
    if len(parsed) > MAX_STAGES or max(each.width for each in parsed) > MAX_WIDTH:
        raise InputError(
            f"{text!r} is too large: a network has at most {MAX_STAGES} stages, of at most "
            f"{MAX_WIDTH:,} channels."
        )
    ends = match["downsampling"], match["shortcuts"] == "yes", match["pooling"]
    return Convnet(int(match["size"]), int(match["stem"]), parsed, *ends)
