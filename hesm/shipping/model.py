"""A network together with all that is needed to use it."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from hesm.core import InputError, Weights
from hesm.core.registry import installed
from hesm.core.text import read_text
from hesm.data import Shape
from hesm.files import replace_file
from hesm.nn import Network, Parts, Stack, TrainableSpace

CARD_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"


@dataclass(frozen=True)
class Card:
    """Everything about a model but its weights."""

    space: str
    space_options: dict[str, Any]
    architecture: str
    stack: Stack
    shape: Shape
    classes: list[str]
    mean: list[float]
    std: list[float]
    source_range: list[list[float]] | None  # the values that became 0 and 255, if unusual

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / CARD_FILE
        if not path.is_file():
            raise InputError(
                f"There is no trained model in {folder}. Give the folder of a finished "
                "`hesm run` on images, or of `hesm train`."
            )
        try:
            fields = json.loads(read_text(path))
            return cls(
                **fields | {"stack": Stack(**fields["stack"]), "shape": Shape(*fields["shape"])}
            )
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path} is damaged: {error}.") from None

    def build_space(self) -> TrainableSpace[Any]:
        return installed().load("space", self.space)(**self.space_options)


class Classifier(nn.Module):
    """Maps uint8 images in the shape (batch, height, width, colours) to logits."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: Network, mean: list[float], std: list[float]) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))
        self.eval().requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        return self.network((images.float().permute(0, 3, 1, 2) - self.mean) / self.std)


class Model:
    """A classifier on the CPU, without any auxiliary head, and its card."""

    def __init__(self, card: Card, weights: Weights) -> None:
        self.card = replace(card, stack=replace(card.stack, auxiliary=False))
        space = card.build_space()
        network = space.network(space.parse(card.architecture), self.card.stack, Parts())
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        self.classifier = Classifier(network, card.mean, card.std)

    @classmethod
    def load(cls, folder: Path) -> Self:
        card = Card.load(folder)
        try:
            return cls(card, load_file(folder / WEIGHTS_FILE))
        except (OSError, SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(f"Cannot load {folder / WEIGHTS_FILE}: {error}") from None

    def save(self, folder: Path) -> None:
        weights = self.classifier.network.state_dict()
        replace_file(
            folder / WEIGHTS_FILE, save({name: x.contiguous() for name, x in weights.items()})
        )
        replace_file(folder / CARD_FILE, json.dumps(asdict(self.card), indent=2).encode() + b"\n")
