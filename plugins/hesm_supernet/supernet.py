"""Shared weights that are trained one sampled path at a time."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from hesm.core import Architecture, Options, Weights, WeightSharingModel, derive_rng
from hesm_supernet.sampling import LearnedSampler

if TYPE_CHECKING:
    from torch import nn

    from hesm.cells.nn import SupernetTask
    from hesm.training import Effort


class SinglePathOptions(Options):
    sampling: Literal["uniform", "learned"] = Field(
        "uniform", description="Draw paths uniformly, or from a distribution learned meanwhile."
    )
    write_back: float = Field(
        0.0,
        ge=0,
        le=1,
        description="How far shared weights move toward a candidate's trained ones.",
    )


class SinglePath(WeightSharingModel):
    """Holds every operation of every edge, but runs one architecture at each step."""

    Options = SinglePathOptions
    options: SinglePathOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.takes_back = self.options.write_back > 0

    def pretrain(self, task: SupernetTask, effort: Effort, seed: int) -> None:
        from hesm.training import evaluate

        self._task = task
        self._parts = task.parts(seed)
        rng = derive_rng(seed, "paths")

        def held_out_loss(architecture: Architecture) -> float:
            batch = rng.choice(task.loader.data.validation, task.recipe.batch_size)
            return task.recall(
                lambda: (
                    evaluate(
                        self._path(architecture), task.loader, batch, batch_statistics=True
                    ).loss
                )
            )

        learned = LearnedSampler(task.space, held_out_loss)
        sample = learned.sample if self.options.sampling == "learned" else task.space.sample
        task.train(lambda: self._path(sample(rng)), effort, seed)

    def inherit(self, architecture: Architecture) -> Weights:
        return {name: each.clone() for name, each in self._path(architecture).state_dict().items()}

    def write_back(self, architecture: Architecture, weights: Weights) -> None:
        # Batch-norm statistics belong to one path, and are left out.
        for name, shared in self._path(architecture).named_parameters():
            shared.detach().lerp_(weights[name].to(shared.device), self.options.write_back)

    def _path(self, architecture: Architecture) -> nn.Module:
        return self._task.network(architecture, self._parts)
