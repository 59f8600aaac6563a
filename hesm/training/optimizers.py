"""Update rules that touch only the weights that took part in a step.

Unlike torch's classes, they need no list of all weights, since a supernet grows as it trains.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw
from torch.optim.sgd import sgd

from hesm.nn import Recipe

MOMENTUM = 0.9
GRADIENT_CLIP = 5.0
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # from Jordan et al., "Muon", 2024
MIN_BF16_VALUES = 60_000  # fewer are orthogonalised faster in fp32


class _State(dict[Tensor, Tensor]):
    """One tensor for each weight, made on first use."""

    def __init__(self, make: Callable[[Tensor], Tensor] = torch.zeros_like) -> None:
        self._make = make

    def __missing__(self, weight: Tensor) -> Tensor:
        return self.setdefault(weight, self._make(weight))

    def of(self, weights: list[Tensor]) -> list[Tensor]:
        return [self[each] for each in weights]


class UpdateRule(ABC):
    def __init__(self, recipe: Recipe, bf16: bool = False) -> None:
        self._decay = recipe.weight_decay
        self._bf16 = bf16
        self.states = {
            "mean": _State(),
            "square": _State(),
            "count": _State(lambda weight: weight.new_zeros(())),
        }

    @abstractmethod
    def step(self, weights: list[Tensor], rate: Tensor) -> None: ...

    def tensors(self) -> list[Tensor]:
        return [each for state in self.states.values() for each in state.values()]


def _gradients(weights: list[Tensor]) -> list[Tensor]:
    return [each.grad for each in weights]  # type: ignore[misc]


class SGD(UpdateRule):
    """With momentum and clipped gradients, as DARTS has it."""

    def step(self, weights: list[Tensor], rate: Tensor) -> None:
        nn.utils.clip_grad_norm_(weights, GRADIENT_CLIP, foreach=True)
        sgd(
            weights,
            _gradients(weights),
            [*self.states["mean"].of(weights)],
            fused=True,
            weight_decay=self._decay,
            momentum=MOMENTUM,
            lr=rate,
            dampening=0.0,
            nesterov=False,
            maximize=False,
        )


class AdamW(UpdateRule):
    def step(self, weights: list[Tensor], rate: Tensor) -> None:
        self._adamw(weights, rate, 1.0)

    def _adamw(self, weights: list[Tensor], rate: Tensor, factor: float) -> None:
        adamw(
            weights,
            _gradients(weights),
            self.states["mean"].of(weights),
            self.states["square"].of(weights),
            [],
            self.states["count"].of(weights),
            fused=True,
            amsgrad=False,
            beta1=MOMENTUM,
            beta2=0.98,
            lr=rate * factor,
            weight_decay=self._decay / factor,
            eps=1e-8,
            maximize=False,
        )


class Muon(AdamW):
    """Orthogonalised momentum for convolutions that mix channels, and AdamW for the rest."""

    momentum = MOMENTUM
    newton_schulz_steps = 4
    kernel_rate = 2.0  # times the learning rate
    head_rate = 4.0  # times the learning rate, over the root of the head's width

    def step(self, weights: list[Tensor], rate: Tensor) -> None:
        by_shape, by_rate = defaultdict(list), defaultdict(list)
        for each in weights:
            shape = each.shape
            if len(shape) == 4 and shape[1] > 1:
                by_shape[shape].append(each)
            else:
                by_rate[self.head_rate / shape[1] ** 0.5 if len(shape) == 2 else 1.0].append(each)
        for group in by_shape.values():
            self._muon(group, rate)
        for factor, group in by_rate.items():
            self._adamw(group, rate, factor)

    def _muon(self, weights: list[Tensor], rate: Tensor) -> None:
        """Weights of one shape are orthogonalised as one batch."""
        gradients, means = _gradients(weights), self.states["mean"].of(weights)
        torch._foreach_lerp_(means, gradients, 1 - self.momentum)
        ahead = torch.stack(gradients).lerp_(torch.stack(means), self.momentum)
        matrices = ahead.flatten(2)
        if self._bf16 and matrices.numel() >= MIN_BF16_VALUES:
            matrices = matrices.bfloat16()
        rows, columns = matrices.shape[1:]
        updates = _orthogonal(matrices, self.newton_schulz_steps)
        self._shrink(weights, rate)
        size = rate * (self.kernel_rate * max(rows / columns, 1) ** 0.5)
        torch._foreach_sub_(weights, (updates.reshape(ahead.shape).float() * size).unbind())

    def _shrink(self, weights: list[Tensor], rate: Tensor) -> None:
        torch._foreach_mul_(weights, 1 - rate * self._decay)


class FixedNormMuon(Muon):
    """Kernels keep one norm, so a step turns them by a set angle. Batch norm must follow each.

    The idea is from Keller Jordan's airbench.
    """

    momentum = 0.7
    newton_schulz_steps = 3
    kernel_rate = 3.0
    head_rate = 1.5

    def _shrink(self, weights: list[Tensor], rate: Tensor) -> None:
        for each in weights:
            each *= len(each) ** 0.5 / each.norm()


def _orthogonal(matrices: Tensor, steps: int) -> Tensor:
    """Bring the singular values of each matrix in a batch near to one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT, steps).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    wide = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(steps):
        gram = wide @ wide.mT
        wide = wide.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), wide, beta=linear)
    return wide


UPDATE_RULES: dict[str, type[UpdateRule]] = {
    "muon": Muon,
    "fixed-norm-muon": FixedNormMuon,
    "adamw": AdamW,
    "sgd": SGD,
}
