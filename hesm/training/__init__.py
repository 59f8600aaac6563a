"""The one training loop, with its batches, augmentation and device policy."""

from hesm.config import Recipe
from hesm.training.device import Device
from hesm.training.feed import Feed
from hesm.training.loop import Effort, Progress, Training, train
from hesm.training.scoring import Assessment, assess, recalibrate
from hesm.training.task import Task

__all__ = [
    "Assessment",
    "Device",
    "Effort",
    "Feed",
    "Progress",
    "Recipe",
    "Task",
    "Training",
    "assess",
    "recalibrate",
    "train",
]
