"""The one training loop, with its batches, augmentation and choice of device."""

from hesm.training.device import Device
from hesm.training.evaluation import (
    RECALIBRATION_IMAGES,
    Evaluation,
    evaluate,
    infer,
    inference_batch_size,
    recalibrate,
    score_logits,
    settle_ties,
)
from hesm.training.fitting import MAX_LOSS_RANKED_EPOCHS, MIN_WINNER_STEPS, FitPlan, fit
from hesm.training.loader import Batch, BatchLoader
from hesm.training.loop import Effort, Progress, Training, train
from hesm.training.speed import timed_step_seconds
from hesm.training.task import Assignment, Task

__all__ = [
    "MAX_LOSS_RANKED_EPOCHS",
    "MIN_WINNER_STEPS",
    "RECALIBRATION_IMAGES",
    "Assignment",
    "Batch",
    "BatchLoader",
    "Device",
    "Effort",
    "Evaluation",
    "FitPlan",
    "Progress",
    "Task",
    "Training",
    "evaluate",
    "fit",
    "infer",
    "inference_batch_size",
    "recalibrate",
    "score_logits",
    "settle_ties",
    "timed_step_seconds",
    "train",
]
