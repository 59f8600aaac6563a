"""Linear heads on frozen features: a cheap way to judge a network, or a change to the images."""

from hesm.probes.forecasting import scaled_error
from hesm.probes.invariance import Judge, choose_augmentation
from hesm.probes.ridge import EPSILON, Ridge, brier_loss, brier_loss_and_error, fit_ridge
from hesm.probes.sampling import interleave_classes, probed_images

__all__ = [
    "EPSILON",
    "Judge",
    "Ridge",
    "brier_loss",
    "brier_loss_and_error",
    "choose_augmentation",
    "fit_ridge",
    "interleave_classes",
    "probed_images",
    "scaled_error",
]
