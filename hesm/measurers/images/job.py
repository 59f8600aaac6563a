"""What a worker is told in order to train one architecture."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor

from hesm.core import Costs, Outcome
from hesm.data import ImageSet
from hesm.nn import Context
from hesm.training import Assignment, FitPlan, Task


@dataclass(frozen=True)
class TrainingJob:
    context: Context
    data: ImageSet  # at the size of this network's input
    plan: FitPlan
    costs: Costs = field(default_factory=dict)
    rank_by_loss: bool = False  # rank it by its training loss, not by its score
    checkpoint: tuple[Path, float] | None = None  # where to save it, and how often


@dataclass(frozen=True)
class DelegatedJob:
    """For a stage that has its own `measure` function."""

    context: Context
    data: ImageSet
    measure: Callable[[Task, Assignment], Outcome]
    assignment: Assignment
    costs: Costs
    checkpoint: tuple[Path, float] | None


class PackedWeights(dict[str, Tensor]):
    """Weights that are pickled in one piece, which is ten times as fast as tensor by tensor."""

    def __reduce__(self) -> Any:
        tensors = {name: each.contiguous() for name, each in self.items()}
        return safetensors.torch.load, (safetensors.torch.save(tensors),)
