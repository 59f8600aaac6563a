"""A linear head by ridge regression, whose leave-one-out predictions have a closed form."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from hesm.data import ImageSet

PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3, 10)  # times the number of features
SCALES = torch.logspace(-0.5, 1.5, 17).tolist()  # that are tried, to make logits of the outputs
EPSILON = 1e-5  # added to each feature's variance, as batch norm adds it


@dataclass(frozen=True)
class Ridge:
    mean: Tensor
    variance: Tensor
    weight: Tensor
    bias: Tensor
    held_out: Tensor  # each image's logits, from a head that was fitted without that image

    def logits(self, features: Tensor) -> Tensor:
        return (features - self.mean) / (self.variance + EPSILON).sqrt() @ self.weight + self.bias


def brier_scores(logits: Tensor, labels: Tensor) -> Tensor:
    """Half the squared error of each image's probabilities: a smooth stand-in for 0 or 1."""
    return (logits.softmax(dim=1) - one_hot(labels, logits.shape[1])).square().sum(dim=1) / 2


def brier_loss(logits: Tensor, data: ImageSet, images: np.ndarray) -> float:
    """The mean Brier score, once the logits are calibrated. It orders networks with less noise
    than their accuracy does."""
    return _calibrate(logits, *_labels_and_weights(data, images))[0]


def brier_loss_and_error(
    logits: Tensor, data: ImageSet, images: np.ndarray, rival: Tensor | None = None
) -> tuple[float, float]:
    """The same, less that of a `rival`'s logits, and with its standard error."""
    labels, weights = _labels_and_weights(data, images)

    def scores(outputs: Tensor) -> Tensor:
        return brier_scores(_calibrate(outputs, labels, weights)[1] * outputs, labels)

    losses = scores(logits) - (0 if rival is None else scores(rival))
    mean = weights @ losses
    return float(mean), float((weights * (losses - mean)).norm())


def _calibrate(outputs: Tensor, labels: Tensor, weights: Tensor) -> tuple[float, float]:
    """The lowest mean Brier score that a multiple of the outputs has, and that multiple."""
    return min((float(weights @ brier_scores(scale * outputs, labels)), scale) for scale in SCALES)


def _labels_and_weights(data: ImageSet, images: np.ndarray) -> tuple[Tensor, Tensor]:
    weights = torch.from_numpy(data.weights(images)).float()
    return torch.from_numpy(data.labels[images]), weights / weights.sum()


def fit_ridge(features: Tensor, data: ImageSet, images: np.ndarray) -> Ridge:
    """Cross-validation chooses the penalty, and the scale that calibrates the probabilities."""
    features, (labels, weights) = features.float(), _labels_and_weights(data, images)
    count, width = features.shape
    mean = weights @ features
    variance = weights @ (features - mean).square()
    root = (count * weights).sqrt()[:, None]
    inputs = (features - mean) / (variance + EPSILON).sqrt() * root
    targets = one_hot(labels, len(data.classes)).float()
    prior = weights @ targets
    centred = (targets - prior) * root

    # One decomposition, of the smaller Gram matrix, serves every penalty. Nothing is divided by
    # an eigenvalue alone, since the smallest are only rounding errors.
    is_wide = count <= width
    values, vectors = torch.linalg.eigh(inputs @ inputs.T if is_wide else inputs.T @ inputs)
    values = values.clamp(min=0)
    components = vectors * values.sqrt() if is_wide else inputs @ vectors
    projected, squares = components.T @ centred, components.square()
    tried = []
    for penalty in PENALTIES:
        inverse = 1 / (values + penalty * width)[:, None]
        leverage = (squares @ inverse + weights[:, None]).clamp(max=1 - 1e-4)
        residuals = centred - components @ (inverse * projected)
        held_out = targets - residuals / (1 - leverage) / root
        tried.append((*_calibrate(held_out, labels, weights), inverse, held_out))
    _, scale, inverse, held_out = min(tried, key=lambda each: each[0])
    if is_wide:
        weight = inputs.T @ (vectors @ (inverse * (vectors.T @ centred)))
    else:
        weight = vectors @ (inverse * projected)
    return Ridge(mean, variance, scale * weight, scale * prior, scale * held_out)
