"""Augmentation of a whole batch at once. Images are (batch, height, width, colours)."""

import torch
from torch import Tensor

from hesm.nn import Recipe


def shift_and_flip(images: Tensor, recipe: Recipe, generator: torch.Generator) -> Tensor:
    """Move each image by a few pixels, repeating its edge, and perhaps mirror it."""
    count, height, width, colours = images.shape
    device = images.device

    def moved(side: int) -> Tensor:
        reach = int(recipe.shift * side + 0.5)
        offsets = torch.randint(-reach, reach + 1, (count, 1), generator=generator, device=device)
        return (torch.arange(side, device=device) + offsets).clamp_(0, side - 1)

    rows, columns = moved(height), moved(width)
    if recipe.flip:
        mirrored = torch.rand(count, 1, generator=generator, device=device) < 0.5
        columns = torch.where(mirrored, width - 1 - columns, columns)
    rows += torch.arange(0, count * height, height, device=device)[:, None]
    sources = (rows * width)[:, :, None] + columns[:, None, :]
    return images.reshape(-1, colours).index_select(0, sources.view(-1)).view(images.shape)


def cut_out(images: Tensor, recipe: Recipe, generator: torch.Generator) -> Tensor:
    """Blank a rectangle of each normalised image; it may overhang the edge."""
    count, height, width, _ = images.shape

    def covered(side: int) -> Tensor:
        length = round(recipe.cutout * side)
        centres = torch.randint(side, (count, 1), generator=generator, device=images.device)
        offsets = torch.arange(side, device=images.device) - centres + length // 2
        return (offsets >= 0) & (offsets < length)

    return images.masked_fill(
        covered(height)[:, :, None, None] & covered(width)[:, None, :, None], 0
    )


def drop_paths(term: Tensor, rate: Tensor | float, generator: torch.Generator) -> Tensor:
    """Drop an edge's output for some images, and scale it up for the others."""
    kept = torch.rand(len(term), 1, 1, 1, generator=generator, device=term.device) >= rate
    return term * (kept / (1 - rate)).to(term.dtype)
