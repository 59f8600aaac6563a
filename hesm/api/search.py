"""`hesm.search`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hesm.core import Evaluator, InputError, Optimizer, Surrogate
from hesm.core.files import PathLike
from hesm.runner.run import Run
from hesm.runner.start import start_search
from hesm.runs.components import is_name
from hesm.runs.config import combine, file_layer, preset_layer
from hesm.runs.presets import SEARCH_PRESETS
from hesm.runs.result import Result


def search(
    data: Any = None,
    *,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    labels: str | None = None,
    group: str | None = None,
    table: PathLike | None = None,
    score: str | None = None,
    columns: str | Sequence[str] | None = None,
    choices: Mapping[str, Iterable[Any]] | None = None,
    objective: Callable[[dict[str, Any]], float] | None = None,
    model: Callable[[dict[str, Any], int], Any] | None = None,
    minimize: bool | None = None,
    space: str | None = None,
    backbone: PathLike | Sequence[PathLike] | None = None,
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

    Scores come from training on `data`, from a `table`, or from an `objective`. With none of the
    three, it searches on the embedded digits. Arguments override `config`, which overrides
    `preset`. A time is in seconds, or text such as "30m". Wrong input raises `hesm.InputError`.

    Args:
        data: Images: a path, a data set's name, `(images, labels)`, a torch `Dataset`, or a dict of
            the last two by split. The run folder then holds the trained winner.
        include: Globs of the only files or folders to use.
        exclude: Globs of files or folders to leave out.
        labels: Where the labels are: "folders", "inner-folders", "names", a column, or a regex.
        group: A column, or a regex on file names, whose images stay in one split; or "none".
        table: Results to look up: a CSV file, or a name such as "nb201:cifar10".
        score: The CSV table's column of scores.
        columns: The CSV table's columns of choices. By default, all the others.
        choices: The values to search, by name, as in `{"depth": [2, 4]}`. It needs `objective` or
            `model`, which is called with a dict of one value for each name.
        objective: Your function from such a dict to a score.
        model: Your function `build(choice, classes)`, from such a dict and the number of classes to
            a new `torch.nn.Module`. The module maps float images (N, C, H, W) to logits.
        minimize: Whether a lower score is better, for a CSV table or an objective.
        space: The name of the search space. With `data` the default is "auto", which chooses
            "pretrained" or "convnet" by measurements on the images.
        backbone: The pretrained networks to search inside: timm names, or folders.
        supernet: The name of the weight-sharing model.
        surrogate: A name, a `hesm.Surrogate`, or a scikit-learn regressor.
        evaluator: A name, or a `hesm.Evaluator`.
        optimizer: A name, or a `hesm.Optimizer`.
        preset: "paper", or one of the baselines "random" and "regularized".
        config: A TOML file of settings, such as an earlier run's `config.toml`.
        options: Any settings, as `--set` takes them: `{"surrogate.trees": 200}`.
        trials: How many distinct architectures to measure.
        generations: How many generations to breed after the initial one.
        time: How long the whole run may take.
        max_params: The most parameters that a network may have, such as "500k".
        max_flops: The most FLOPs for one image, such as "50M".
        max_latency: The most time for one image in ONNX Runtime, such as "2ms".
        seed: The seed of every random draw but that of the splits.
        device: "auto", "cpu", "cuda" or "cuda:N".
        workers: How many processes measure side by side.
        ray: The address of a Ray cluster to measure on, or "auto".
        trial_timeout: The time after which a candidate counts as failed.
        out: The folder to write, which must be new or empty. By default, a new one under `runs/`.
        tracking: Whether to log to MLflow.
        progress: Whether to show progress on standard error.

    Returns:
        The content of `result.json`. `best` is the winner, and `folder` the run folder.

    Examples:
        >>> import hesm
        >>> result = hesm.search(
        ...     choices={"x": [1, 2, 3]}, objective=lambda choice: -abs(choice["x"] - 2),
        ...     tracking=False, progress=False,
        ... )
        >>> result.best.architecture
        {'x': 2}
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
    if {"space", "supernet"} & set(objects):  # a saved model finds its space by name
        raise InputError(
            "Give the space and the supernet by name. `hesm plugins new` makes a package for your "
            "own; for a network of your own, `choices` and `model` are enough."
        )
    combined = combine(
        preset_layer(preset, SEARCH_PRESETS),
        file_layer(Path(config)) if config else {},
        {key: value for key, value in arguments.items() if key not in objects},
        {"trials": trials, "generations": generations, "time": time, "seed": seed},
        {"max_params": max_params, "max_flops": max_flops, "max_latency": max_latency},
        {"include": include or None, "exclude": exclude or None, "labels": labels, "group": group},
        {"table": table, "score": score, "columns": columns, "minimize": minimize},
        {"device": device, "workers": workers, "ray": ray, "trial_timeout": trial_timeout},
        {"space.backbones": backbone or None},
        options or {},
    )
    own = {"choices": choices, "objective": objective, "model": model}
    objects |= {key: value for key, value in own.items() if value is not None}
    has_objective = objective is not None or (choices is not None and model is None)
    has_images = model is not None or (data is not None and (objective or not has_objective))
    if bool(combined.settings.table) + has_objective + bool(has_images) > 1:
        raise InputError("Give only one source of scores: data, a table, or an objective.")
    with run:
        return start_search(run, combined, objects)
