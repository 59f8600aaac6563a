"""`hesm.search`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hesm.api.components import Components, is_name
from hesm.api.folder import PathLike
from hesm.api.run import Run
from hesm.api.table_search import search_objective, search_table
from hesm.config import Config, combine
from hesm.config.layers import file_layer, preset_layer
from hesm.config.presets import SEARCH_PRESETS
from hesm.core import Evaluator, InputError, Optimizer, Surrogate
from hesm.tracking.result import Result


def search(
    data: Any = None,
    *,
    table: PathLike | None = None,
    score: str | None = None,
    columns: str | Sequence[str] | None = None,
    choices: Mapping[str, Iterable[Any]] | None = None,
    objective: Callable[[dict[str, Any]], float] | None = None,
    minimize: bool | None = None,
    space: str | None = None,
    supernet: str | None = None,
    surrogate: str | Surrogate | Any = None,
    evaluator: str | Evaluator | None = None,
    optimizer: str | Optimizer | None = None,
    preset: str | None = None,
    config: PathLike | None = None,
    options: Mapping[str, Any] | None = None,
    trials: int | None = None,
    generations: int | None = None,
    time: str | float | None = None,
    max_params: str | int | None = None,
    max_flops: str | int | None = None,
    max_latency: str | float | None = None,
    seed: int | None = None,
    device: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    trial_timeout: str | float | None = None,
    out: PathLike | None = None,
    tracking: bool = True,
    progress: bool = True,
) -> Result:
    """Search for an architecture, and record the search in a new run folder.

    Scores come from one of three sources:
    - training on `data`: a name or path, `(images, labels)`, a torch `Dataset`, or a dict of
      those by split. The folder then has the trained winner;
    - a `table`: "nb201:cifar10", or a CSV file with a `score` column;
    - `objective(mapping)`, where the mapping has one value for each of the `choices`.

    `surrogate` may be a scikit-learn regressor. `options` holds what `--set` would, such as
    `{"surrogate.trees": 200}`. Arguments override `config`, which overrides `preset`.
    Times are seconds, or text such as "30m". Wrong input raises `hesm.InputError`.
    """
    run = Run(out, tracking, progress)
    arguments = {
        "data": data,
        "space": space,
        "supernet": supernet,
        "surrogate": surrogate,
        "evaluator": evaluator,
        "optimizer": optimizer,
    }
    objects = {key: x for key, x in arguments.items() if not is_name(x)}
    combined = combine(
        preset_layer(preset, SEARCH_PRESETS),
        file_layer(Path(config)) if config else {},
        {key: value for key, value in arguments.items() if key not in objects},
        {"trials": trials, "generations": generations, "time": time, "seed": seed},
        {"max_params": max_params, "max_flops": max_flops, "max_latency": max_latency},
        {"table": table, "score": score, "columns": columns, "minimize": minimize},
        {"device": device, "workers": workers, "ray": ray, "trial_timeout": trial_timeout},
        options or {},
    )
    has_objective = choices is not None or objective is not None
    if bool(combined.settings.table) + has_objective + (data is not None) > 1:
        raise InputError("Give only one source of scores: data, a table, or an objective.")
    with run:
        own = {"choices": choices, "objective": objective} if has_objective else {}
        return start_search(run, combined, objects | own)


def start_search(run: Run, config: Config, objects: Mapping[str, Any]) -> Result:
    """`objects` are the arguments that a config file cannot hold."""
    components = Components(config, objects)
    if "objective" in objects:
        return search_objective(run, config, components, objects["choices"], objects["objective"])
    if config.settings.table:
        return search_table(run, config, components)

    from hesm.api.image_search import search_images  # only this one needs torch

    return search_images(run, config, components, objects.get("data"))
