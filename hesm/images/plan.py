"""Divides a run's budget among its phases. Like the sizes, by rules that read no clock."""

import math
from dataclasses import dataclass
from typing import Any

from hesm.config import PlanOptions, Recipe, Settings
from hesm.data import Catalogue

SHARES = {"supernet": 0.15, "candidate": 0.3, "finalist": 0.15, "winner": 0.4}
DEFAULT_TRIALS = 20
FEWEST_TRIALS = 18  # to plan for in a short time, so that some are the surrogate's picks
DEFAULT_FINALISTS = 3
SECONDS_PER_IMAGE, LEAST_SECONDS, MOST_SECONDS = 0.02, 36.0, 900.0
# A network is as large as still lets the winner train this much.
WINNER_EPOCHS, WINNER_STEPS = 5, 1000
LEAST_STEPS = 10
MOST_CANDIDATE_EPOCHS, AMPLE_CANDIDATE_STEPS = 5, 300
GPU_BATCH_SIZE = 256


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


@dataclass(frozen=True)
class Plan:
    """The steps of one training in each phase. Infinity leaves the number to the clock."""

    steps: dict[str, float]
    shares: dict[str, float]
    finalists: int
    patience: int | None
    epoch_steps: float

    def settled(self) -> dict[str, Any]:
        """The `plan` section that gives this plan again."""
        epochs = {
            f"{phase}_epochs": steps / self.epoch_steps
            for phase, steps in self.steps.items()
            if steps < math.inf
        }
        return epochs | {"finalists": self.finalists, "patience": self.patience}


def make_plan(
    given: PlanOptions, settings: Settings, seconds: float, step_seconds: float, epoch_steps: float
) -> Plan:
    finalists = given.finalists or DEFAULT_FINALISTS
    if settings.time:
        trials = settings.trials or max(DEFAULT_TRIALS * math.sqrt(seconds / 300), FEWEST_TRIALS)
    else:
        trials = min(settings.trials or DEFAULT_TRIALS, DEFAULT_TRIALS)
    counts = {"supernet": 1, "candidate": trials, "finalist": finalists, "winner": 1}
    steps: dict[str, float] = {}
    for phase, share in SHARES.items():
        steps[phase] = max(round(seconds * share / counts[phase] / step_seconds), LEAST_STEPS)
        if phase == "candidate":
            most = max(round(MOST_CANDIDATE_EPOCHS * epoch_steps), AMPLE_CANDIDATE_STEPS)
            steps[phase] = min(steps[phase], most)
        elif settings.time and phase != "supernet":
            steps[phase] = math.inf
        if (epochs := getattr(given, f"{phase}_epochs")) is not None:
            steps[phase] = max(round(epochs * epoch_steps), int(epochs > 0))
    if settings.time:
        shares = {phase: share * bool(steps[phase]) for phase, share in SHARES.items()}
    else:  # they only serve to estimate the time left
        counts["candidate"] = settings.trials or trials
        shares = {phase: steps[phase] * counts[phase] for phase in SHARES}
    shares["candidate"] = shares["candidate"] or SHARES["candidate"]
    return Plan(steps, shares, finalists, given.patience, epoch_steps)
