"""How a network is trained, which depends on how long the winner has."""

import math
from typing import Any

from hesm.data import Shape
from hesm.nn import Recipe

# The usual batch suits a winner that sees so many images. With eight times as many, it doubles.
USUAL_BATCH_SIZE, USUAL_IMAGES_SEEN = 128, 100_000
MIN_BATCH_SIZE, MAX_BATCH_SIZE, MIN_EPOCH_STEPS = 32, 512, 8
OPTIMIZER = "fixed-norm-muon"
LEARNING_RATE = 0.04  # with the usual batch; it grows with the root of the batch's size
# Augmentation only slows a short training, and a long one would learn its images by heart.
SHORT_EPOCHS, LONG_EPOCHS = 3, 40
SHRINKABLE_SIDE = 28  # a smaller image has no detail to spare


def batch_size_for(images_seen: float, images: int) -> int:
    wanted = USUAL_BATCH_SIZE * (images_seen / USUAL_IMAGES_SEEN) ** (1 / 3)
    wanted = max(min(wanted, images / MIN_EPOCH_STEPS, MAX_BATCH_SIZE), MIN_BATCH_SIZE)
    return 2 ** round(math.log2(wanted))


def complete_recipe(given: Recipe, epochs: float, input: Shape) -> Recipe:
    """For a winner that trains for so many `epochs`. What the user has set stays."""
    defaults: dict[str, Any] = {"optimizer": OPTIMIZER, "label_smoothing": 0.2}
    if given.with_defaults(**defaults).optimizer == OPTIMIZER:
        factor = min(given.batch_size / USUAL_BATCH_SIZE, 2) ** 0.5
        defaults |= {"learning_rate": LEARNING_RATE * factor, "weight_decay": 0.01}
    if min(input[:2]) >= SHRINKABLE_SIDE:
        defaults["small_start"] = 0.5
    if epochs < SHORT_EPOCHS:
        defaults["shift"] = 0.0
    elif epochs > LONG_EPOCHS:
        defaults |= {"shift": 0.125, "cutout": 0.3}
    return given.with_defaults(**defaults)
