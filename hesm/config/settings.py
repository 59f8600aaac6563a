"""The options that belong to no plugin. One that is left unset follows from the data and budget."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field

from hesm.config.units import Count, Names, Seconds
from hesm.core import InputError, Options
from hesm.core.records import Budget


class Settings(Options):
    """The top level of a config file. Each has a flag of the same name."""

    data: str = Field(
        "digits", description="A folder of class folders, a file, or a data set's name."
    )
    table: str | None = Field(
        None, description="Look scores up instead of training: a CSV file, or nb201:cifar10."
    )
    score: str | None = Field(None, description="The CSV table's column of scores.")
    columns: Names | None = Field(
        None, description="The CSV table's columns of choices, as A,B; unset, all the others."
    )
    minimize: bool = Field(False, description="A lower score is better.")
    trials: Count | None = Field(None, description="Distinct architectures to measure.")
    generations: Count | None = Field(None, description="Generations after the initial one.")
    time: Seconds | None = Field(None, description="Bound on the whole run, such as 30m.")
    max_params: Count | None = Field(None, description="Most parameters, such as 500k.")
    max_flops: Count | None = Field(None, description="Most FLOPs for one image, such as 50M.")
    max_latency: Seconds | None = Field(
        None, description="Most time for one image in ONNX Runtime here, such as 2ms."
    )
    seed: int = Field(0, description="Seed of every random draw but the split's.")
    split_seed: int = Field(0, description="Seed that draws the validation and test images.")
    device: str = Field("auto", description="auto, cpu, cuda or cuda:N.")
    workers: int | None = Field(
        None, ge=1, le=1024, description="Processes that measure side by side."
    )
    ray: str | None = Field(None, description="A Ray cluster to measure on: HOST:PORT, or auto.")
    trial_timeout: Seconds | None = Field(
        None, description="A candidate fails after this long; unset, after 50 times the longest."
    )
    checkpoint_interval: Seconds = Field(30.0, description="How often a long training is saved.")

    def budget(self, seconds: float | None) -> Budget:
        return Budget(self.trials, self.generations, seconds, self.trial_timeout)

    def bounded(self, trials: int) -> Self:
        """With a budget of `trials`, if there is no budget at all."""
        has_budget = self.trials or self.generations or self.time
        return self if has_budget else self.model_copy(update={"trials": trials})

    def refuse(self, names: Iterable[str], source: str) -> None:
        """Settings that would have no effect are an error, not a surprise."""
        for name in names:
            if name in self.model_fields_set and getattr(self, name):
                raise InputError(f"{name!r} does not apply to a search on {source}. Leave it out.")


class NetworkOptions(Options):
    """The size of the network around the searched cells."""

    cells: int | None = Field(None, ge=3, le=200, description="Cells in the stack.")
    channels: int | None = Field(None, ge=2, le=2048, description="Channels of the first cell.")
    height: int | None = Field(None, ge=1, le=2048, description="Height that images are given.")
    width: int | None = Field(None, ge=1, le=2048, description="Width that images are given.")
    stem_stride: Literal[1, 2, 4, 8, 16, 32, 64] | None = Field(
        None, description="By how much the stem shrinks images before the first cell."
    )
    search_cells: int | None = Field(
        None, ge=3, le=200, description="`cells` for candidates and semifinalists."
    )
    search_channels: int | None = Field(
        None, ge=2, le=2048, description="`channels` for candidates and semifinalists."
    )
    search_stem_stride: Literal[1, 2, 4, 8, 16, 32, 64, 128] | None = Field(
        None, description="`stem_stride` for candidates and semifinalists."
    )


class PlanOptions(Options):
    """How much each phase of an image search trains."""

    supernet_epochs: float | None = Field(
        None, ge=0, description="Pre-training of the supernet. With 0, candidates start fresh."
    )
    candidate_epochs: float | None = Field(None, ge=0, description="Training of each candidate.")
    semifinalist_epochs: float | None = Field(
        None, ge=0, description="Longer training, which the best candidates earn."
    )
    patience: int | None = Field(
        None, ge=1, description="Stop a candidate after this many epochs without a better score."
    )
    rank_by: Literal["loss", "score"] = Field(
        "loss", description="What orders short trainings: training loss, or validation score."
    )
    finalists: int | None = Field(None, ge=1, description="How many leaders meet in the final.")
    finalist_epochs: float | None = Field(None, ge=0, description="Training of each finalist.")
    winner_epochs: float | None = Field(None, ge=0, description="Further training of the winner.")
