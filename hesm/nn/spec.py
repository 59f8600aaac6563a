"""The network specification, and the facts from which a space makes one."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic import Field

from hesm.core import Options, Weights
from hesm.data import Shape
from hesm.nn.recipe import Recipe

if TYPE_CHECKING:
    from torch import nn


class NetworkOptions(Options):
    """The `network` section of the settings: sizes that are not searched. A space may add more."""

    height: int | None = Field(None, ge=1, le=2048, description="Height that images are given.")
    width: int | None = Field(None, ge=1, le=2048, description="Width that images are given.")


@dataclass(frozen=True)
class Context:
    """What a space is told about a run."""

    classes: int
    native: Shape  # the usual shape of the images in their files
    recipe: Recipe  # the `training` section
    requested: Any  # the `network` section, as the user gave it
    size: Any = None  # the same with every option filled in, once the run has chosen a size

    @property
    def image(self) -> Shape:
        """The shape that the run has chosen for its images."""
        return Shape(self.size.height, self.size.width, self.native.colours)

    def with_size(self, side: float, **options: Any) -> Self:
        """With images of at most `side` × `side` pixels in all, unless the user has sized them."""
        (height, width, _), requested = self.native, self.requested
        factor = min(side / math.sqrt(height * width), 1)
        factor = (requested.height or 0) / height or (requested.width or 0) / width or factor
        options["height"] = requested.height or max(round(height * factor), 1)
        options["width"] = requested.width or max(round(width * factor), 1)
        return replace(self, size=requested.model_copy(update=options))

    def for_inference(self) -> Self:
        """For the network as it is shipped, which has no auxiliary head."""
        return replace(self, recipe=self.recipe.model_copy(update={"auxiliary_weight": 0.0}))


class Cost(NamedTuple):
    params: int
    flops: int  # for one image, as torch's FlopCounterMode counts them


@dataclass(frozen=True)
class NetworkSpec:
    """Everything that hesm needs to build, train and ship one architecture's network.

    Attributes:
        build: Makes a new module that maps float images (N, C, H, W) to logits (N, classes).
            hesm seeds torch before it calls this.
        input: The height, width and number of colours of those images.
        recipe: How the module is trained.
        description: One line about the network, for people to read.
        mean: What is subtracted from each colour, on a scale of 0 to 1. By default, the mean of
            the training images.
        std: What each colour is then divided by. By default, their standard deviation.
        weights: Gives weights to start training from. They may cover only part of the module.
        cost: Gives the parameters and FLOPs, for a space that knows a quicker way to count them
            than building the module and running it.
        estimate: Gives about the same at once. Candidates are then screened by it, and only those
            that are measured are counted.
        credits: Facts that the saved model must state, such as the licence of its first weights.
    """

    build: Callable[[], nn.Module]
    input: Shape
    recipe: Recipe
    description: str
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    weights: Callable[[], Weights] | None = None
    cost: Callable[[], Cost] | None = None
    estimate: Callable[[], Cost] | None = None
    credits: Mapping[str, str] = field(default_factory=dict)
