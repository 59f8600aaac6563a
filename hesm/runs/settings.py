"""The settings that belong to no plugin and no section."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field

from hesm.core import InputError, Options
from hesm.core.records import Budget
from hesm.data import Selection
from hesm.data.pixels import RULES
from hesm.runs.units import Count, Globs, Names, Seconds

SELECTION = ("include", "exclude", "labels", "group")


class Settings(Options):
    """The top level of a config file. Each has a flag of the same name."""

    data: str = Field(
        "digits", description="A folder of class folders, a file, or a data set's name."
    )
    include: Globs | None = Field(None, description="Use only the files or folders that match.")
    exclude: Globs | None = Field(None, description="Leave out the files or folders that match.")
    labels: str | None = Field(
        None,
        description="Where the labels are: folders, inner-folders, names, a column or a regex.",
    )
    group: str | None = Field(
        None, description="Images that share this column or regex stay in one split; or none."
    )
    data_rules: int = Field(
        RULES, ge=1, le=RULES, description="1 reads images and tables as hesm 0.2 did."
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
        None, description="A trial fails after this long; on images, by default 50× the longest."
    )
    checkpoint_interval: Seconds = Field(30.0, description="How often a long training is saved.")

    @property
    def limits(self) -> dict[str, float]:
        """The highest allowed value of each cost that has one."""
        limits = {"params": self.max_params, "flops": self.max_flops, "latency": self.max_latency}
        return {name: limit for name, limit in limits.items() if limit}

    @property
    def selection(self) -> Selection:
        globs = self.include or (), self.exclude or ()
        return Selection(*globs, self.labels, self.group, self.data_rules)

    def budget(self, seconds: float | None, expected_trials: int | None = None) -> Budget:
        return Budget(self.trials, self.generations, seconds, self.trial_timeout, expected_trials)

    def with_default_budget(self, trials: int) -> Self:
        """With a budget of `trials`, if there is no budget at all."""
        has_budget = self.trials or self.generations or self.time
        return self if has_budget else self.model_copy(update={"trials": trials})

    def refuse(self, names: Iterable[str], source: str) -> None:
        """Raise an error if any of these is set, since it would have no effect."""
        for name in names:
            if name in self.model_fields_set and getattr(self, name):
                raise InputError(f"{name!r} does not apply to a search on {source}. Leave it out.")
