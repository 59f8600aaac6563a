"""Base classes for networks that give the training loop more than their logits."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from torch import Tensor, nn

type DropPath = Callable[[Tensor], Tensor]
"""Zeroes a branch's output for some of the images in a batch."""


class Network(nn.Module):
    """Supports drop-path or an auxiliary head."""

    def training_logits(
        self, images: Tensor, drop_path: DropPath | None
    ) -> tuple[Tensor, Tensor | None]:
        """The logits, and those of the auxiliary head if there is one."""
        return self(images), None


class Regularised(nn.Module, ABC):
    @abstractmethod
    def logits_and_penalty(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """In training: the logits, and a term that is added to the loss."""
