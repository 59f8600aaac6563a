"""The interfaces, records, plugin registry, search loop and journal. Nothing heavy is imported."""

from hesm.core.categorical import CategoricalSpace, Picks
from hesm.core.errors import InputError, SearchError, unknown
from hesm.core.history import History
from hesm.core.interfaces import (
    Architectures,
    Array,
    Evaluator,
    Optimizer,
    SearchSpace,
    Surrogate,
    WeightSharingModel,
)
from hesm.core.options import Options
from hesm.core.predictor import Predictor
from hesm.core.records import Architecture, Measurement, Prediction, Request, Score, Weights
from hesm.core.registry import Register, hookimpl
from hesm.core.seeds import derive_rng, derive_seed

__all__ = [
    "Architecture",
    "Architectures",
    "Array",
    "CategoricalSpace",
    "Evaluator",
    "History",
    "InputError",
    "Measurement",
    "Optimizer",
    "Options",
    "Picks",
    "Prediction",
    "Predictor",
    "Register",
    "Request",
    "Score",
    "SearchError",
    "SearchSpace",
    "Surrogate",
    "WeightSharingModel",
    "Weights",
    "derive_rng",
    "derive_seed",
    "hookimpl",
    "unknown",
]
