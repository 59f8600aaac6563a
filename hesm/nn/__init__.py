"""How a search space describes its networks.

Importing this loads no torch, so that a trainable space can be searched on a table at once.
"""

from hesm.nn.brief import Brief, Unavailable
from hesm.nn.recipe import Recipe
from hesm.nn.space import TrainableSpace
from hesm.nn.spec import Context, Cost, NetworkOptions, NetworkSpec
from hesm.nn.stages import Stage
from hesm.nn.workload import Workload

__all__ = [
    "Brief",
    "Context",
    "Cost",
    "NetworkOptions",
    "NetworkSpec",
    "Recipe",
    "Stage",
    "TrainableSpace",
    "Unavailable",
    "Workload",
]
