"""How a network is trained, which depends on how long the winner has."""

import math
from typing import Any

STEPS = 2000  # the batch is sized for a winner of about so many
MIN_BATCH_SIZE, MAX_BATCH_SIZE = 32, 512
LEARNING_RATE, USUAL_BATCH_SIZE = 0.02, 128  # smaller batches get a lower rate
LONG_EPOCHS = 25  # a longer training would learn the images by heart, without more augmentation
STRONG_AUGMENTATION = {"shift": 0.125, "cutout": 0.3}


def batch_size_for(images_seen: float) -> int:
    return min(max(2 ** round(math.log2(images_seen / STEPS)), MIN_BATCH_SIZE), MAX_BATCH_SIZE)


def recipe_defaults(batch_size: int, epochs: float) -> dict[str, Any]:
    return {
        "optimizer": "fixed-norm-muon",
        "learning_rate": LEARNING_RATE * min(batch_size / USUAL_BATCH_SIZE, 1) ** 0.5,
        "weight_decay": 0.01,
        "label_smoothing": 0.2,
    } | (STRONG_AUGMENTATION if epochs > LONG_EPOCHS else {})
