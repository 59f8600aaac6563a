from itertools import cycle

from pydantic import Field

from hesm.cells.nn import SupernetTask
from hesm.core import Architecture, Options, Weights, WeightSharingModel, derive_rng
from hesm.training import Effort


class ExampleOptions(Options):
    paths: int = Field(16, ge=1, description="Random architectures that are pre-trained.")


class Example(WeightSharingModel):
    """A few architectures take turns to train one store of weights."""

    Options = ExampleOptions

    def pretrain(self, task: SupernetTask, effort: Effort, seed: int) -> None:
        self._task, self._parts = task, task.parts(seed)
        rng = derive_rng(seed, "paths")
        paths = cycle([task.space.sample(rng) for _ in range(self.options.paths)])
        task.train(lambda: task.network(next(paths), self._parts), effort, seed)

    def inherit(self, architecture: Architecture) -> Weights:
        shared = self._task.network(architecture, self._parts).state_dict()
        return {name: weight.clone() for name, weight in shared.items()}

    def write_back(self, architecture: Architecture, weights: Weights) -> None:
        self._task.network(architecture, self._parts).load_state_dict(weights)
