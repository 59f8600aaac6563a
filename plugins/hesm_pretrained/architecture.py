"""A part of a pretrained backbone, as a value and as text."""

import re
from typing import NamedTuple

from hesm.core import InputError

POOLINGS = ("mean", "std", "mean+std")
INNER_PERCENTS = (100, 75, 50)
PATTERN = re.compile(
    r"(?P<backbone>.+?)\(size=(?P<size>\d{1,4}), ?blocks=(?P<blocks>\d{1,3}), ?"
    r"pooling=(?P<pooling>mean|std|mean\+std)(?:, ?inner=(?P<inner>100|[1-9]\d)%)?"
    r"(?:, ?skip=(?P<skipped>\d{1,3}(?:\+\d{1,3})*))?\)"
)


class Subnetwork(NamedTuple):
    backbone: str  # timm's name for it, or the name of its folder
    size: int  # the input has about size × size pixels, in the images' own proportions
    blocks: int  # the backbone is cut after this many
    pooling: str = "mean"
    inner: int = 100  # the percentage of their inner channels that the later blocks keep
    skipped: tuple[int, ...] = ()  # residual blocks that are left out, counted from 1

    @property
    def body(self) -> Subnetwork:
        """What decides the features, whatever the cut and the pooling."""
        return self._replace(blocks=0, pooling=POOLINGS[0])

    def __str__(self) -> str:
        inner = f", inner={self.inner}%" * (self.inner < 100)
        skip = f", skip={'+'.join(map(str, self.skipped))}" * bool(self.skipped)
        fields = f"size={self.size}, blocks={self.blocks}, pooling={self.pooling}{inner}{skip}"
        return f"{self.backbone}({fields})"


def parse_subnetwork(text: str) -> Subnetwork:
    match = PATTERN.fullmatch(" ".join(text.split()))
    if not (match and int(match["size"])):
        example = Subnetwork("mobilenetv3_large_100.ra_in1k", 160, 12, "mean", 75, (9, 10))
        raise InputError(f"{text!r} is not a part of a backbone, such as {example}.")
    blocks = int(match["blocks"])
    skipped = sorted({int(each) for each in re.findall(r"\d+", match["skipped"] or "")})
    if skipped and not 1 <= skipped[0] <= skipped[-1] <= blocks:
        raise InputError(f"{text!r} skips a block that is not among its blocks, 1 to {blocks}.")
    size, inner = int(match["size"]), int(match["inner"] or 100)
    return Subnetwork(match["backbone"], size, blocks, match["pooling"], inner, tuple(skipped))
