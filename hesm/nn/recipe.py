"""How a network is trained, apart from for how long."""

import math
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from hesm.core import Options

WARM_UP = 0.1  # share of a training during which the learning rate rises
SGD_DEFAULTS = {"learning_rate": 0.15, "weight_decay": 3e-4}


class Recipe(Options):
    """The `training` section of the settings."""

    optimizer: Literal["muon", "fixed-norm-muon", "adamw", "sgd"] = Field(
        "muon", description="Unless set, fixed-norm-muon in `convnet` and adamw in `pretrained`."
    )
    batch_size: int = Field(
        64, ge=2, le=65536, description="Images in a step; unless set, 256 on a GPU."
    )
    learning_rate: float = Field(
        0.015, gt=0, description="Peak learning rate; unless set, 0.15 with SGD."
    )
    schedule: Literal["linear", "cosine"] = Field(
        "linear", description="A short warm-up and linear decay, or cosine decay."
    )
    weight_decay: float = Field(0.05, ge=0, description="Weight decay; unless set, 3e-4 with SGD.")
    near_identity: bool = Field(
        True, description="Start convolutions near the identity, in spaces that can."
    )
    label_smoothing: float = Field(0.1, ge=0, lt=1, description="Label smoothing.")
    shift: float = Field(
        0.0625, ge=0, le=0.5, description="Largest random shift, as a share of the side."
    )
    crop: float = Field(
        1.0, ge=0.25, le=1, description="Smallest random crop, as a share of the side."
    )
    flip: bool = Field(
        False, description="Mirror half of the images; unless set, as the data suggests."
    )
    flip_vertically: bool = Field(False, description="Mirror images from top to bottom at random.")
    quarter_turns: bool = Field(False, description="Turn them by random quarters.")
    cutout: float = Field(
        0.0, ge=0, le=1, description="Size of a blanked patch, as a share of the side."
    )
    small_start: float = Field(
        0.0, ge=0, lt=1, description="First share of a training, on images with 3/4 of the side."
    )
    drop_path: float = Field(0.0, ge=0, lt=1, description="Drop-path rate reached at the end.")
    auxiliary_weight: float = Field(0.0, ge=0, description="Weight of an auxiliary head's loss.")
    precision: Literal["auto", "fp32", "bf16", "fp16"] = Field(
        "auto", description="auto is bf16 where the hardware has it, and fp16 on older GPUs."
    )
    capture: bool = Field(True, description="On a GPU, replay each step as one CUDA graph.")
    deterministic: bool = Field(False, description="On a GPU, use only deterministic kernels.")

    @model_validator(mode="before")
    @classmethod
    def _with_sgds_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        return SGD_DEFAULTS | values if values.get("optimizer") == "sgd" else values

    def with_defaults(self, **defaults: Any) -> Self:
        """A recipe that has these values wherever the user has set none."""
        return type(self)(**defaults | self.model_dump(exclude_unset=True))

    def rate(self, progress: float) -> float:
        """The learning rate when this share of the training is done."""
        if self.schedule == "cosine":
            return self.learning_rate * (1 + math.cos(math.pi * progress)) / 2
        rising = 0.2 + 0.8 * progress / WARM_UP
        return self.learning_rate * min(rising, (1 - progress) / (1 - WARM_UP))
