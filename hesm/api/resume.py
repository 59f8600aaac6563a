"""`hesm.resume`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from hesm.core import InputError
from hesm.core.files import PathLike
from hesm.runner.choices import with_mapping
from hesm.runner.run import Run
from hesm.runner.start import start_search
from hesm.runs.components import is_name
from hesm.runs.config import combine
from hesm.runs.origin import Origin
from hesm.runs.result import Result, summarise
from hesm.runs.resuming import (
    changed_settings,
    check_can_resume,
    check_same_objective,
    is_published,
)
from hesm.runs.stored import BUDGETS, StoredRun


def resume(
    folder: PathLike,
    *,
    trials: int | None = None,
    generations: int | None = None,
    time: str | float | None = None,
    data: Any = None,
    table: PathLike | None = None,
    objective: Callable[[dict[str, Any]], float] | None = None,
    same_objective: bool = False,
    model: Callable[[dict[str, Any], int], Any] | None = None,
    choices: Mapping[str, Iterable[Any]] | None = None,
    surrogate: Any = None,
    evaluator: Any = None,
    optimizer: Any = None,
    device: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> Result:
    """Go on with a stopped search or training, or extend a finished search.

    For a finished run and no new budget, it only returns the result. A new budget replaces the
    whole of the old one, and counts from the run's start. Python objects that the run was given,
    such as an `objective`, must be given again.

    Args:
        folder: The run folder.
        trials: A new budget of distinct architectures.
        generations: A new budget of generations.
        time: A new budget of time, in seconds or as text such as "2h".
        data: Where the same images are now, or the same images in memory.
        table: Where the same CSV table is now.
        objective: The function that the search was given.
        same_objective: Say that `objective` scores as before, although its code has changed.
        model: The function that built the run's networks.
        choices: The choices, if they held objects other than numbers and text.
        surrogate: The surrogate, if it was an object.
        evaluator: The evaluator, if it was an object.
        optimizer: The optimizer, if it was an object.
        device: Another device to train on.
        workers: Another number of processes.
        ray: The address of a Ray cluster to go on with.
        progress: Whether to show progress on standard error.

    Returns:
        The content of `result.json`.
    """
    stored = StoredRun.open(folder)
    given = {"data": data, "objective": objective, "model": model, "choices": choices}
    given |= {"surrogate": surrogate, "evaluator": evaluator, "optimizer": optimizer}
    objects = {key: value for key, value in given.items() if not is_name(value)}
    if names := [key for key, x in given.items() if key != "data" and x and key not in objects]:
        raise InputError(f"A run keeps its {names[0]}. To try another, start a new run.")
    changes = changed_settings(
        stored,
        {"trials": trials, "generations": generations, "time": time},
        {"data": None if "data" in objects else data, "table": table, "device": device},
        {"workers": workers, "ray": ray},
    )
    is_extended = any(key in BUDGETS for key in changes)
    if stored.is_finished and not is_extended and is_published(stored):
        return with_mapping(summarise(stored.events, str(stored.folder)), stored.config, choices)

    with Run(None, tracking=False, progress=progress) as run:
        stored = run.reopen(stored.folder, changes)
        if stored.is_finished and not is_extended:
            run.continue_journal()
            return with_mapping(run.publish_result(), stored.config, choices)
        check_can_resume(stored, objects, is_extended)
        if objective and not same_objective:
            check_same_objective(stored, objective)
        config = combine(stored.config | changes)
        if stored.is_training:
            from hesm.runner.training import train_on_images

            origin = Origin(stored.start["architecture"])
            return train_on_images(run, config, origin, objects)
        return start_search(run, config, objects)
