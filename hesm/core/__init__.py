"""The interfaces, records, plugin registry, search loop and journal. Nothing heavy is imported."""

from hesm.core.categorical import CategoricalSpace, Picks
from hesm.core.errors import InputError, SearchError, unknown
from hesm.core.files import read_text
from hesm.core.graph import Edge, Graph
from hesm.core.history import History
from hesm.core.interfaces import Evaluator, Optimizer, WeightSharingModel
from hesm.core.options import Options
from hesm.core.predictor import Predictor
from hesm.core.records import (
    Architecture,
    Array,
    Costs,
    Measurement,
    Outcome,
    Prediction,
    Request,
    Score,
    Weights,
)
from hesm.core.registry import Register, hookimpl
from hesm.core.seeds import derive_rng, derive_seed
from hesm.core.space import SearchSpace
from hesm.core.surrogate import Architectures, Surrogate

__all__ = [
    "Architecture",
    "Architectures",
    "Array",
    "CategoricalSpace",
    "Costs",
    "Edge",
    "Evaluator",
    "Graph",
    "History",
    "InputError",
    "Measurement",
    "Optimizer",
    "Options",
    "Outcome",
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
    "read_text",
    "unknown",
]
