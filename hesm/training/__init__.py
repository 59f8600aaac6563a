"""The one training loop, with its batches, augmentation and choice of device."""

from hesm.training.device import Device
from hesm.training.evaluation import Evaluation, evaluate, recalibrate
from hesm.training.loader import BatchLoader
from hesm.training.loop import Effort, Progress, Training, train
from hesm.training.task import Task

__all__ = [
    "BatchLoader",
    "Device",
    "Effort",
    "Evaluation",
    "Progress",
    "Task",
    "Training",
    "evaluate",
    "recalibrate",
    "train",
]
