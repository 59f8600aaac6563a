"""`hesm.resume`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from hesm.api.components import is_name
from hesm.api.folder import PathLike
from hesm.api.origin import Origin
from hesm.api.run import Run
from hesm.api.searching import start_search
from hesm.api.table_search import with_mapping
from hesm.config import Settings, combine
from hesm.core import InputError
from hesm.core.journal import select
from hesm.tracking.result import Result, summarise
from hesm.tracking.stored import BUDGETS, CHECKPOINTS, RESULT_FILE, StoredRun


def resume(
    folder: PathLike,
    *,
    trials: int | None = None,
    generations: int | None = None,
    time: str | float | None = None,
    data: Any = None,
    table: PathLike | None = None,
    objective: Callable[[dict[str, Any]], float] | None = None,
    choices: Mapping[str, Iterable[Any]] | None = None,
    surrogate: Any = None,
    evaluator: Any = None,
    optimizer: Any = None,
    device: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> Result:
    """Go on with a stopped search or training. For a finished one, just return the result.

    `trials`, `generations` and `time` replace the run's whole budget, and count from its start.
    `data` and `table` say where the same input is now. Python objects that the run was given, such
    as an `objective` or a regressor, must be given again.
    """
    stored = StoredRun.open(folder)
    given = {"data": data, "objective": objective, "choices": choices}
    given |= {"surrogate": surrogate, "evaluator": evaluator, "optimizer": optimizer}
    objects = {key: value for key, value in given.items() if not is_name(value)}
    if names := [key for key, x in given.items() if key != "data" and x and key not in objects]:
        raise InputError(f"A run keeps its {names[0]}. To try another, start a new run.")
    changes = _changes(
        stored,
        {"trials": trials, "generations": generations, "time": time},
        {"data": None if "data" in objects else data, "table": table, "device": device},
        {"workers": workers, "ray": ray},
    )
    is_extended = any(key in BUDGETS for key in changes)
    if stored.is_finished and not is_extended and _is_handed_over(stored):
        return with_mapping(summarise(stored.events, str(stored.folder)), stored.config, choices)

    with Run(None, tracking=False, progress=progress) as run:
        stored = run.reopen(stored.folder, changes)
        if stored.is_finished and not is_extended:
            run.continue_journal()
            return with_mapping(run.hand_over(), stored.config, choices)
        _check_can_go_on(stored, objects, is_extended)
        config = combine(stored.config | changes)
        if stored.is_training:
            from hesm.api.image_training import train_on_images

            origin = Origin(stored.start["architecture"])
            return train_on_images(run, config, origin, objects.get("data"))
        if "objective" in objects:
            objects.setdefault("choices", stored.config["space"].get("values"))
        return start_search(run, config, objects)


def _changes(stored: StoredRun, *layers: dict[str, Any]) -> dict[str, Any]:
    """The settings that differ from the run's. None stands for one that is dropped."""
    checked, config = combine(*layers).settings, stored.config
    wanted = checked.model_dump(exclude_unset=True)
    if any(key in wanted for key in BUDGETS):
        wanted = dict.fromkeys(BUDGETS) | wanted
        _check_budget(stored, checked)
    if "workers" in wanted:
        wanted.setdefault("ray", None)
    elif "ray" in wanted and "ray" not in config:
        wanted["workers"] = None
    return {key: value for key, value in wanted.items() if value != config.get(key)}


def _check_budget(stored: StoredRun, wanted: Settings) -> None:
    measurements = select(stored.events, "measurement")
    spent = {
        "trials": len({each["architecture"] for each in measurements}),
        "generations": max((each["generation"] for each in measurements), default=0),
        "time": stored.events[-1]["elapsed"],
    }
    for key, used in spent.items():
        if (value := getattr(wanted, key)) and value < used and value != stored.config.get(key):
            raise InputError(
                f"The run has already used {used:,.0f}{' s' if key == 'time' else ' ' + key}. "
                f"--{key} counts from its start, so give more than that."
            )


def _is_handed_over(stored: StoredRun) -> bool:
    is_sent = stored.events[-1]["event"] == "sent" or not stored.start.get("tracking")
    return is_sent and (stored.folder / RESULT_FILE).exists()


def _check_can_go_on(stored: StoredRun, objects: Mapping[str, Any], is_extended: bool) -> None:
    start = stored.start
    if missing := [each for each in stored.objects if each not in objects]:
        arguments = ", ".join(f"{name}=..." for name in missing)
        raise InputError(
            f"This run was given Python objects that its folder cannot hold: {', '.join(missing)}. "
            f"Go on from Python, with hesm.resume({str(stored.folder)!r}, {arguments})."
        )
    if stored.is_training and is_extended:
        raise InputError(
            "A training's schedule is fitted to its length, so it cannot be extended. Run "
            f"`hesm train {stored.folder}` with more epochs."
        )
    has_trained = any(each["error"] is None for each in select(stored.events, "measurement"))
    needs_weights = "data" in start and (has_trained or "objects" not in start)
    if needs_weights and not (stored.folder / CHECKPOINTS).is_dir():
        raise InputError(
            f"{stored.folder} has no folder {CHECKPOINTS}, with the weights to go on from. "
            f"Start again with --config {stored.folder / 'config.toml'}."
        )
