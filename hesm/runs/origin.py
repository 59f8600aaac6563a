"""Where an architecture to retrain or inspect comes from: a run folder, a file, or text."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from hesm.core import InputError
from hesm.core.files import PathLike, read_text
from hesm.core.journal import select
from hesm.nn.recipe import SGD_DEFAULTS, Recipe
from hesm.runs.settings import SELECTION
from hesm.runs.stored import StoredRun

INHERITED = ("data", "split_seed", "space", "max_params", "max_flops", "max_latency")
LARGEST_FILE = 1_000_000  # bytes


@dataclass(frozen=True)
class Origin:
    text: str
    config: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    costs: dict[str, Any] = field(default_factory=dict)
    objects: Sequence[str] = ()  # the run's arguments that were Python objects

    @classmethod
    def read(cls, source: PathLike, trial: int | None = None) -> Self:
        # os.path, unlike pathlib, takes text that is too long to be a path.
        if os.path.isdir(source):  # noqa: PTH112
            return cls._from_run(Path(source), trial)
        if trial is not None:
            raise InputError(f"A trial's number needs a run folder, and {source} is not one.")
        if os.path.exists(source):  # noqa: PTH110
            if Path(source).stat().st_size > LARGEST_FILE:
                raise InputError(f"{source} is over the {LARGEST_FILE:,} bytes of a genotype file.")
            return cls(read_text(Path(source)))
        if isinstance(source, str) and any(mark in source for mark in "(|{"):
            return cls(source)
        raise InputError(f"There is no run folder or genotype file {source}. Check the path.")

    @classmethod
    def _from_run(cls, folder: Path, trial: int | None) -> Self:
        stored = StoredRun.open(folder)
        measurements = select(stored.events, "measurement")
        trial = stored.winner if trial is None else trial
        if trial is None:
            raise InputError(f"The run in {folder} has not finished. Name a trial with --trial.")
        if not 0 <= trial < len(measurements):
            raise InputError(f"{folder} has the trials 0 to {len(measurements) - 1}, not {trial}.")
        chosen, data = measurements[trial], stored.start.get("data", {})
        return cls(chosen["architecture"], stored.config, data, chosen["costs"], stored.objects)

    @property
    def digest(self) -> str | None:
        return self.data.get("digest")

    def layer(self, with_network: bool = True, with_selection: bool = True) -> dict[str, Any]:
        """The settings that carry over from the run."""
        keys = (*INHERITED, *SELECTION, "data_rules") if with_selection else INHERITED
        layer = {key: self.config[key] for key in keys if key in self.config}
        if with_network and "network" in self.config:
            # Values that are only the optimizer's defaults must not pass to another optimizer.
            recipe = self.config.get("training", {})
            usual = Recipe(**{x: recipe[x] for x in recipe if x == "optimizer"}).model_dump(
                include=set(SGD_DEFAULTS)
            )
            layer["training"] = dict(recipe.items() - usual.items())
            layer["network"] = self.config["network"]
        return layer
