"""Neural architecture search with hierarchical evaluation of surrogate models.

Each name is imported when it is first used, so `import hesm` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hesm.api.benchmarking import benchmark
    from hesm.api.models import export, inspect, predict
    from hesm.api.resuming import resume
    from hesm.api.retraining import train
    from hesm.api.searching import search
    from hesm.core import (
        Evaluator,
        InputError,
        Optimizer,
        Options,
        SearchError,
        SearchSpace,
        Surrogate,
        WeightSharingModel,
        hookimpl,
    )
    from hesm.tracking.result import Result

__all__ = [
    "Evaluator",
    "InputError",
    "Optimizer",
    "Options",
    "Result",
    "SearchError",
    "SearchSpace",
    "Surrogate",
    "WeightSharingModel",
    "benchmark",
    "export",
    "hookimpl",
    "inspect",
    "predict",
    "resume",
    "search",
    "train",
]
_HOMES = {
    "Result": "tracking.result",
    "benchmark": "api.benchmarking",
    "export": "api.models",
    "inspect": "api.models",
    "predict": "api.models",
    "resume": "api.resuming",
    "search": "api.searching",
    "train": "api.retraining",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hesm' has no attribute {name!r}")
    return getattr(import_module(f"hesm.{_HOMES.get(name, 'core')}"), name)


def __dir__() -> list[str]:
    return __all__
