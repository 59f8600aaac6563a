"""Augmentation of a whole batch at once. Images are (batch, height, width, colours)."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import interpolate

from hesm.data import Shape
from hesm.nn import Recipe

SMALL_START_SCALE = 0.75


def crop_and_turn(images: Tensor, recipe: Recipe, rng: Generator) -> Tensor:
    """A batch's crops have one size and are turned alike, so that they can be resized together."""
    if recipe.crop < 1:
        sides = np.array(images.shape[1:3])
        kept = (sides * rng.uniform(recipe.crop, 1, 2)).round().clip(min=1).astype(int)
        corners, (height, width) = rng.integers(sides - kept + 1, size=(len(images), 2)), kept
        pairs = zip(images, corners.tolist(), strict=True)
        images = torch.stack([each[y : y + height, x : x + width] for each, (y, x) in pairs])
    return images.rot90(int(rng.integers(4)), (1, 2)) if recipe.quarter_turns else images


def resize(images: Tensor, shape: Shape) -> Tensor:
    """With the filter of Pillow's BILINEAR."""
    if images.shape[1:3] == shape[:2]:
        return images
    planes = images.contiguous().permute(0, 3, 1, 2)
    planes = planes if planes.is_cpu else planes.float()  # only a CPU resizes bytes
    return interpolate(planes, shape[:2], mode="bilinear", antialias=True).permute(0, 2, 3, 1)


def shrink(batch: Tensor) -> Tensor:
    """Of normalised images (N, C, H, W). Early in a training, more steps beat more detail."""
    sides = [round(SMALL_START_SCALE * side) for side in batch.shape[2:]]
    return interpolate(batch, sides, mode="bilinear").contiguous(memory_format=torch.channels_last)


def shift_and_flip(
    images: Tensor, recipe: Recipe, generator: torch.Generator, mirrored: Tensor
) -> Tensor:
    """Move each image by a few pixels, repeating its edge. `mirrored` says which to flip."""
    if not (recipe.shift or recipe.flip or recipe.flip_vertically):
        return images
    count, height, width, colours = images.shape
    device = images.device

    def moved(side: int) -> Tensor:
        reach = int(recipe.shift * side + 0.5)
        offsets = torch.randint(-reach, reach + 1, (count, 1), generator=generator, device=device)
        return (torch.arange(side, device=device) + offsets).clamp_(0, side - 1)

    def flipped(places: Tensor, chosen: Tensor) -> Tensor:
        return torch.where(chosen[:, None], places.shape[1] - 1 - places, places)

    rows, columns = moved(height), moved(width)
    columns = flipped(columns, mirrored) if recipe.flip else columns
    if recipe.flip_vertically:
        rows = flipped(rows, torch.rand(count, generator=generator, device=device) < 0.5)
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


def drop_paths(term: Tensor, rate: Tensor | float) -> Tensor:
    """Drop an edge's output for some images, and scale it up for the others."""
    kept = torch.rand(len(term), 1, 1, 1, device=term.device) >= rate
    return term * (kept / (1 - rate)).to(term.dtype)
