"""`hesm.search`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hesm.api.components import Components
from hesm.api.run import Run
from hesm.config import combine
from hesm.config.layers import file_layer, preset_layer
from hesm.config.presets import SEARCH_PRESETS
from hesm.core import Evaluator, Optimizer, Surrogate
from hesm.tracking.result import Result

PathLike = str | os.PathLike[str]


def search(
    data: Any = None,
    *,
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
    out: PathLike | None = None,
    tracking: bool = True,
    progress: bool = True,
) -> Result:
    """Search for an architecture, and leave the trained winner in a new run folder.

    `data` is a name or path, `(images, labels)`, a torch `Dataset`, or a dict of those by split.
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
    objects = {
        key: x for key, x in arguments.items() if not isinstance(x, str | os.PathLike | None)
    }
    combined = combine(
        preset_layer(preset, SEARCH_PRESETS),
        file_layer(Path(config)) if config else {},
        {key: value for key, value in arguments.items() if key not in objects},
        {"trials": trials, "generations": generations, "time": time, "seed": seed},
        {"max_params": max_params, "max_flops": max_flops, "max_latency": max_latency},
        {"device": device},
        options or {},
    )
    with run.terminal:
        from hesm.api.image_search import search_images

        return search_images(run, combined, Components(combined, objects), objects.get("data"))
