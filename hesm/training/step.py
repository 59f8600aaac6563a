"""One update of a network's weights."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from hesm.nn import Recipe
from hesm.nn.layers import Network, Regularised
from hesm.training.augmentation import drop_paths
from hesm.training.device import Device
from hesm.training.optimizers import UPDATE_RULES

FIRST_LOSS_SCALE = 2.0**10


class Step:
    """Whatever changes between steps is kept in tensors, so that a CUDA graph can replay it."""

    def __init__(self, device: Device, recipe: Recipe, pieces: int = 1) -> None:
        """A batch goes through the network in `pieces`, which need less memory."""
        if recipe.deterministic:
            torch.use_deterministic_algorithms(True, warn_only=True)
        self._device = device
        self._recipe = recipe
        self._pieces = pieces
        self._network: nn.Module | None = None
        self._rate, self._drop_rate = torch.zeros(2, device=device.place)
        self._scaler = torch.GradScaler(
            device.place.type, FIRST_LOSS_SCALE, enabled=device.dtype == torch.float16
        )
        self._global_generator = device.global_generator()
        self.rule = UPDATE_RULES[recipe.optimizer](recipe, device.precision == "bf16")
        self.totals = torch.zeros(2, device=device.place, dtype=torch.float64)  # loss, accuracy

    def schedule(self, progress: float, seed: int) -> None:
        self._rate.fill_(self._recipe.rate(progress))
        self._global_generator.manual_seed(seed)  # dropout and drop-path draw from it
        if self._recipe.drop_path:
            self._drop_rate.fill_(self._recipe.drop_path * progress)

    def __call__(self, network: nn.Module, images: Tensor, labels: Tensor) -> None:
        if network is not self._network:
            self._network, self._weights = network, list(network.parameters())
        if not network.training:
            network.train()
        for piece in zip(*(x.tensor_split(self._pieces) for x in (images, labels)), strict=True):
            with self._device.autocast():
                figures = self._loss_and_accuracy(network, *piece) * (len(piece[1]) / len(labels))
            self._scaler.scale(figures[0]).backward()
            self.totals += figures.detach()
        with torch.no_grad():
            used: list[Tensor] = [each for each in self._weights if each.grad is not None]
            if self._scaler.is_enabled():
                self._unscale(used)
            self.rule.step(used, self._rate)
        for each in used:
            each.grad = None

    def _loss_and_accuracy(self, network: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
        recipe, penalty = self._recipe, None
        if isinstance(network, Network):
            drop_path = partial(drop_paths, rate=self._drop_rate) if recipe.drop_path else None
            logits, auxiliary = network.training_logits(images, drop_path)
            if auxiliary is not None:
                penalty = recipe.auxiliary_weight * cross_entropy(auxiliary.float(), labels)
        elif isinstance(network, Regularised):
            logits, penalty = network.logits_and_penalty(images)
        else:
            logits = network(images)
        loss = cross_entropy(logits.float(), labels, label_smoothing=recipe.label_smoothing)
        if penalty is not None:
            loss = loss + penalty
        return torch.stack([loss, (logits.argmax(dim=1) == labels).float().mean()])

    def _unscale(self, weights: Sequence[Tensor]) -> None:
        """A gradient that overflowed becomes zero. To skip the step, we would wait for the GPU."""
        holder: Any = SimpleNamespace(param_groups=[{"params": weights}])
        self._scaler.unscale_(holder)
        self._scaler.update()
        for each in weights:
            assert each.grad is not None
            each.grad.nan_to_num_(0.0, 0.0, 0.0)
