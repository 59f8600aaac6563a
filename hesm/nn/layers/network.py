"""The base class of networks that support drop-path or an auxiliary head."""

from collections.abc import Callable

from torch import Tensor, nn

type DropPath = Callable[[Tensor], Tensor]
"""Zeroes a branch's output for some of the images in a batch."""


class Network(nn.Module):
    def training_logits(
        self, images: Tensor, drop_path: DropPath | None
    ) -> tuple[Tensor, Tensor | None]:
        """The logits, and those of the auxiliary head if there is one."""
        return self(images), None
