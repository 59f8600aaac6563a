"""Neural architecture search with hierarchical evaluation of surrogate models.

Each name is imported when it is first used, so `import hesm` is instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hesm.api.benchmark import benchmark
    from hesm.api.compare import compare
    from hesm.api.export import export
    from hesm.api.inspect import inspect
    from hesm.api.inspect_data import inspect_data
    from hesm.api.plugins import new_plugin
    from hesm.api.predict import predict
    from hesm.api.report import report
    from hesm.api.resume import resume
    from hesm.api.search import search
    from hesm.api.train import train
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
    from hesm.runs.result import Result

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
    "inspect_data",
    "list_plugins",
    "new_plugin",
    "predict",
    "report",
    "resume",
    "search",
    "train",
]
_MODULES = {
    "Result": "runs.result",
    "list_plugins": "authoring.listing",
    "new_plugin": "api.plugins",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'hesm' has no attribute {name!r}")
    is_function = name.islower() and name != "hookimpl"
    module = _MODULES.get(name, f"api.{name}" if is_function else "core")
    return getattr(import_module(f"hesm.{module}"), name)


def __dir__() -> list[str]:
    return __all__
