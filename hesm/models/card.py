"""model.json: everything about a trained model but its weights."""

import json
from dataclasses import dataclass, field
from typing import Any

from hesm.data import PixelRule, Shape
from hesm.data.pixels import RESIZE_RULE

CARD_FORMAT = 2
CARD_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class Card:
    space: str | None  # None for the user's own module, which hesm cannot build again
    space_options: dict[str, Any]
    architecture: str
    description: str
    network: dict[str, Any]  # the `network` section of the run's settings
    native: Shape  # the usual shape of the images in their files
    shape: Shape  # of the model's input
    classes: list[str]
    mean: list[float]  # of each colour, on a scale of 0 to 255
    std: list[float]
    source_range: list[list[float]] | None  # the values that became 0 and 255, if unusual
    pixel_rule: PixelRule = field(default_factory=PixelRule)
    credits: dict[str, str] = field(default_factory=dict)  # such as a backbone and its licence
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256 of each of its files
    differences: dict[str, float] = field(default_factory=dict)  # from PyTorch's logits, by file
    format: int = CARD_FORMAT

    def metadata(self) -> dict[str, str]:
        """What an exported file tells the program that loads it."""
        return {
            "classes": json.dumps(self.classes),
            "height": str(self.shape.height),
            "width": str(self.shape.width),
            "mode": "L" if self.shape.colours == 1 else "RGB",
            "decode": self.pixel_rule.in_words(max(self.shape[:2])),
            "value_range": json.dumps(self.pixel_rule.value_range),
            "resize": RESIZE_RULE,
            "layout": "NHWC",
            "dtype": "uint8",
            "range": "0-255",
            "source_range": json.dumps(self.source_range),
            "output": "logits",
            "architecture": self.architecture,
        } | self.credits
