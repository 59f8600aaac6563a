"""How a network is trained, which depends on how long the winner has."""

import math
from typing import Any

from hesm.data import Shape

# The usual batch suits a winner that sees so many images. With eight times as many, it doubles.
USUAL_BATCH_SIZE, USUAL_IMAGES_SEEN = 128, 100_000
MIN_BATCH_SIZE, MAX_BATCH_SIZE, MIN_EPOCH_STEPS = 32, 512, 8
LEARNING_RATE = 0.04  # with the usual batch; it grows with the root of the batch's size
# Augmentation only slows a short training, and a long one would learn its images by heart.
SHORT_EPOCHS, LONG_EPOCHS = 3, 40
SHRINKABLE_SIDE = 28  # a smaller image has no detail to spare


def batch_size_for(images_seen: float, images: int) -> int:
    wanted = USUAL_BATCH_SIZE * (images_seen / USUAL_IMAGES_SEEN) ** (1 / 3)
    wanted = max(min(wanted, images / MIN_EPOCH_STEPS, MAX_BATCH_SIZE), MIN_BATCH_SIZE)
    return 2 ** round(math.log2(wanted))


def recipe_defaults(batch_size: int, epochs: float, input: Shape) -> dict[str, Any]:
    defaults = {
        "optimizer": "fixed-norm-muon",
        "learning_rate": LEARNING_RATE * min(batch_size / USUAL_BATCH_SIZE, 2) ** 0.5,
        "weight_decay": 0.01,
        "label_smoothing": 0.2,
        "small_start": 0.5 if min(input[:2]) >= SHRINKABLE_SIDE else 0.0,
    }
    if epochs < SHORT_EPOCHS:
        return defaults | {"shift": 0.0}
    return defaults | ({"shift": 0.125, "cutout": 0.3} if epochs > LONG_EPOCHS else {})
