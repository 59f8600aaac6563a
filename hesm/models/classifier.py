"""A network together with the normalisation of its input: what is exported."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from hesm.data import Pixels


class Classifier(nn.Module):
    """Maps uint8 images in the shape (batch, height, width, colours) to logits."""

    mean: Tensor
    std: Tensor

    def __init__(self, network: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.network = network
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> Tensor:
        return self.network((images.float().permute(0, 3, 1, 2) - self.mean) / self.std)

    def logits(self, images: Pixels) -> np.ndarray:
        return self(torch.tensor(images)).numpy()
