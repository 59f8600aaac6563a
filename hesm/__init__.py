"""Neural architecture search with hierarchical evaluation of surrogate models.

Each name is imported when it is first used, so `import hesm` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hesm.api.benchmarking import benchmark
    from hesm.api.comparing import compare
    from hesm.api.models import export, inspect, predict
    from hesm.api.reporting import report
    from hesm.api.resuming import resume
    from hesm.api.retraining import train
    from hesm.api.scaffolding import new_plugin
    from hesm.api.searching import search
    from hesm.authoring.listing import list_plugins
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
    "compare",
    "export",
    "hookimpl",
    "inspect",
    "list_plugins",
    "new_plugin",
    "predict",
    "report",
    "resume",
    "search",
    "train",
]
_HOMES = {
    "Result": "tracking.result",
    "benchmark": "api.benchmarking",
    "compare": "api.comparing",
    "export": "api.models",
    "inspect": "api.models",
    "list_plugins": "authoring.listing",
    "new_plugin": "api.scaffolding",
    "predict": "api.models",
    "report": "api.reporting",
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
