"""Divides a run's budget among its stages. Like the sizes, by rules that read no clock."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from joblib import cpu_count

from hesm.config import PlanOptions, Recipe, Settings
from hesm.data import Catalogue
from hesm.training import Device

SHARES = {
    "supernet": 0.15,
    "candidate": 0.22,
    "semifinalist": 0.16,
    "finalist": 0.2,
    "winner": 0.42,
}
# With few trials, a semifinal would be the final over again, so its time goes to the others.
SHARES_WITHOUT_SEMIFINAL = SHARES | {"candidate": 0.33, "semifinalist": 0.0, "finalist": 0.25}
SEMIFINAL_TRIALS = 40
DEFAULT_TRIALS = 20
FEWEST_TRIALS = 18  # to plan for in a short time, so that some are the surrogate's picks
TRIALS_PER_STEP = 0.32  # of one trial: more time goes in equal parts to more and to longer ones
SEMIFINAL_SHARE = 0.25  # of the candidates, as the hierarchical evaluator has it by default
DEFAULT_FINALISTS = 3
SECONDS_PER_IMAGE, LEAST_SECONDS, MOST_SECONDS = 0.014, 24.0, 900.0
# A network is as large as still lets the winner train this much.
WINNER_EPOCHS, WINNER_STEPS = 5, 1000
LEAST_STEPS = 10
MOST_CANDIDATE_EPOCHS, AMPLE_CANDIDATE_STEPS = 5, 300
# Inheriting ranks better than starting fresh only under this many steps; see docs/benchmarks.md.
INHERITING_PAYS_BELOW = 50
GPU_BATCH_SIZE = 256
# Small networks cannot keep several cores busy, but several of them can.
MOST_WORKERS, SMALL_STEP_SECONDS, WORKERS_PAY_AFTER = 4, 0.1, 120.0
WORKER_SPEED = 0.7  # of one among several, beside a process that has the machine to itself


class Pace(NamedTuple):
    """Nominal figures."""

    seconds: float  # for the whole run
    trial_step: float  # seconds, at the size of the search's networks
    final_step: float
    epoch_steps: float
    workers: int


def settle_recipe(given: Recipe, catalogue: Catalogue, device_kind: str) -> Recipe:
    """Fill in what depends on the data or the device."""
    rules: dict[str, Any] = {"flip": catalogue.mirrorable}
    if device_kind == "cuda":
        rules["batch_size"] = GPU_BATCH_SIZE
    return Recipe(**rules | given.model_dump(exclude_unset=True))


def nominal_seconds(settings: Settings, images: int) -> float:
    """The seconds of training that a run is planned for."""
    if settings.time:
        return settings.time
    seconds = min(max(images * SECONDS_PER_IMAGE, LEAST_SECONDS), MOST_SECONDS)
    return seconds * min(max((settings.trials or DEFAULT_TRIALS) / DEFAULT_TRIALS, 0.25), 1)


def affordable_step_seconds(seconds: float, images: int, batch_size: int) -> float:
    return seconds * SHARES["winner"] / max(WINNER_EPOCHS * images / batch_size, WINNER_STEPS)


def workers_for(device: Device, seconds: float, step_seconds: float) -> int:
    if seconds < WORKERS_PAY_AFTER:
        return 1
    if device.place.type == "cuda":
        return len(device.visible_gpus()) or 1
    return min(cpu_count(), MOST_WORKERS) if step_seconds <= SMALL_STEP_SECONDS else 1


@dataclass(frozen=True)
class Plan:
    """The steps of one training at each stage. Infinity leaves the number to the clock."""

    steps: dict[str, float]
    shares: dict[str, float]
    finalists: int
    given: PlanOptions
    epoch_steps: float
    workers: int
    notes: list[str]

    def settled(self) -> dict[str, Any]:
        """The `plan` section that gives this plan again."""
        epochs = {
            f"{stage}_epochs": steps / self.epoch_steps
            for stage, steps in self.steps.items()
            if steps < math.inf
        }
        return self.given.model_dump() | epochs | {"finalists": self.finalists}


def make_plan(given: PlanOptions, settings: Settings, pace: Pace, wants_supernet: bool) -> Plan:
    """`wants_supernet` is whether the user has said anything about one."""
    is_timed, finalists = bool(settings.time), given.finalists or _finalists(pace.workers)
    trials = settings.trials or (_affordable_trials(pace) if is_timed else DEFAULT_TRIALS)
    split = _split(given, trials)
    # Without a deadline, more trials lengthen the run and do not shorten each other.
    counts = _counts(trials if is_timed else min(trials, DEFAULT_TRIALS), finalists)
    steps = {x: _steps(x, split[x], counts[x], pace, is_timed) for x in split}
    steps |= _given_steps(given, pace.epoch_steps)
    if given.semifinalist_epochs is None:
        factor = split["semifinalist"] / split["candidate"] / SEMIFINAL_SHARE
        steps["semifinalist"] = round(factor * steps["candidate"])
    if not steps["finalist"]:  # the last stage must be one that the winner is sure to reach
        steps["semifinalist"] = 0

    notes = []
    is_open = given.supernet_epochs is None and not wants_supernet
    if is_open and steps["candidate"] >= INHERITING_PAYS_BELOW:
        steps["supernet"] = 0
        notes.append(
            f"No supernet is trained: after {steps['candidate']} steps, fresh candidates are "
            "ranked as well as inheriting ones."
        )

    if is_timed:
        shares = {stage: share * bool(steps[stage]) for stage, share in split.items()}
    else:  # they only serve to estimate the time left
        shares = {x: steps[x] * count for x, count in _counts(trials, finalists).items()}
    shares["candidate"] = shares["candidate"] or SHARES["candidate"]
    return Plan(steps, shares, finalists, given, pace.epoch_steps, pace.workers, notes)


def _finalists(workers: int) -> int:
    """As many as keep all the workers busy, if that is not many more."""
    return min(math.ceil(DEFAULT_FINALISTS / workers) * workers, 2 * DEFAULT_FINALISTS)


def _split(given: PlanOptions, trials: float) -> dict[str, float]:
    epochs = given.semifinalist_epochs
    has_semifinal = trials >= SEMIFINAL_TRIALS if epochs is None else epochs > 0
    return SHARES if has_semifinal else SHARES_WITHOUT_SEMIFINAL


def _counts(trials: float, finalists: int) -> dict[str, float]:
    """The trainings at each stage."""
    return dict(zip(SHARES, (1, trials, trials * SEMIFINAL_SHARE, finalists, 1), strict=True))


def _given_steps(given: PlanOptions, epoch_steps: float) -> dict[str, float]:
    return {
        stage: max(round(epochs * epoch_steps), int(epochs > 0))
        for stage in SHARES
        if (epochs := getattr(given, f"{stage}_epochs")) is not None
    }


def _affordable_trials(pace: Pace) -> float:
    seconds = pace.seconds * SHARES["candidate"] * _throughput(pace.workers)
    return max(math.sqrt(TRIALS_PER_STEP * seconds / pace.trial_step), FEWEST_TRIALS)


def _steps(stage: str, share: float, count: float, pace: Pace, is_timed: bool) -> float:
    is_final = stage in ("finalist", "winner")
    if is_final and is_timed:
        return math.inf
    # Under a budget of trials, workers shorten the run; under one of time, they lengthen trials.
    seconds = pace.seconds * share * _throughput(pace.workers if is_timed and count > 1 else 1)
    step_seconds = pace.final_step if is_final else pace.trial_step
    steps = max(round(seconds / count / step_seconds), LEAST_STEPS)
    most = max(round(MOST_CANDIDATE_EPOCHS * pace.epoch_steps), AMPLE_CANDIDATE_STEPS)
    return min(steps, most) if stage == "candidate" else steps


def _throughput(workers: int) -> float:
    return max(WORKER_SPEED * workers, 1)
