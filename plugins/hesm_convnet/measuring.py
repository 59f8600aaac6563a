"""The trainings of a search, and the forecast by which short ones are compared."""

import math
import time
from dataclasses import replace
from functools import partial

from hesm.core import Outcome
from hesm.training import (
    MAX_LOSS_RANKED_EPOCHS,
    MIN_WINNER_STEPS,
    Assignment,
    Effort,
    FitPlan,
    Task,
    fit,
)
from hesm_convnet.architecture import Convnet
from hesm_convnet.geometry import count_cost, workload
from hesm_convnet.network import whitening_weights
from hesm_convnet.recipe import complete_recipe
from hesm_convnet.space import ConvnetSpace

CANDIDATE_SHARE = 1 / 80  # of the steps that the first candidate would get as the winner
MAX_CANDIDATE_COST = 3  # times the first candidate's; a slower one gets fewer steps
MIN_CANDIDATE_STEPS = 20
CANDIDATE_VALIDATION_IMAGES = 500
# Both powers are estimates.
EARLY_POWER = 0.1  # a short training's loss falls by this power of its steps
LATE_POWER = 0.35  # half of a winner's falls by this power of its steps, and half of its FLOPs
EXPORT_SECONDS = 1.0


def measure_candidate(task: Task, assignment: Assignment) -> Outcome:
    convnet, steps = assignment.architecture, assignment.steps
    usual = steps
    if steps == math.inf:
        usual = CANDIDATE_SHARE * _winner_steps(task, _space(task).start)
        most = MAX_CANDIDATE_COST * CANDIDATE_SHARE * _winner_steps(task, convnet)
        steps = round(max(min(usual, most), MIN_CANDIDATE_STEPS))
    plan = FitPlan(_effort(assignment, steps, MIN_CANDIDATE_STEPS), assignment.seed)
    if assignment.is_last:
        return _fit(task, convnet, replace(plan, is_last=True))
    outcome = _fit(task, convnet, replace(plan, validation_images=CANDIDATE_VALIDATION_IMAGES))
    is_short = usual <= MAX_LOSS_RANKED_EPOCHS * task.epoch_steps  # the same for all candidates
    return _with_forecast(outcome, "train_loss" if is_short else "loss", task, assignment)


def measure_leader(task: Task, assignment: Assignment) -> Outcome:
    """A finalist or the winner, which goes on from its earlier weights for the time that it has."""
    convnet, steps, earlier = assignment.architecture, assignment.steps, assignment.earlier
    fewest = MIN_WINNER_STEPS if assignment.is_last else MIN_CANDIDATE_STEPS
    if steps == math.inf and not assignment.by_clock:
        steps = max(round(assignment.seconds / _step_seconds(task, convnet)), fewest)
    plan = FitPlan(_effort(assignment, steps, fewest), assignment.seed, assignment.weights)
    if not assignment.is_last:
        return _with_forecast(_fit(task, convnet, plan), "loss", task, assignment)
    if steps == math.inf and earlier.get("step_seconds"):  # the run may have been given more time
        epochs = assignment.seconds / earlier["step_seconds"] / task.epoch_steps
        epochs, shape = max(epochs, _space(task).epochs), task.loader.data.shape
        task = replace(task, recipe=complete_recipe(task.context.recipe, epochs, shape))
    # Weights from a short training will be beaten, so no time is spent on scoring them.
    is_longer = assignment.steps == math.inf and "ranking_loss" in earlier
    plan = replace(plan, is_last=True, keeps_better_start=not is_longer, fills_time=True)
    return _fit(task, convnet, plan, time.monotonic() + plan.effort.seconds - EXPORT_SECONDS)


def _effort(assignment: Assignment, steps: float, fewest: int) -> Effort:
    seconds = assignment.seconds if assignment.by_clock else math.inf
    return Effort(steps, seconds, min_steps=int(min(steps, fewest)))


def _fit(task: Task, convnet: Convnet, plan: FitPlan, deadline: float = math.inf) -> Outcome:
    spec = task.space.network(convnet, task.context)
    whitened = replace(spec, weights=partial(whitening_weights, convnet, task.loader))
    return fit(task, whitened, plan, deadline)


def _with_forecast(outcome: Outcome, loss: str, task: Task, assignment: Assignment) -> Outcome:
    """`loss` names the metric to go by."""
    convnet, metrics = assignment.architecture, outcome.metrics
    steps = metrics["steps"] + (assignment.earlier["steps"] if assignment.weights else 0)
    space, facts = _space(task), (task.context.image, task.context.classes)
    usual_steps = _winner_steps(task, space.start)
    larger = count_cost(convnet, *facts).flops / count_cost(space.start, *facts).flops
    quicker = _winner_steps(task, convnet) / usual_steps
    forecast = forecast_loss(metrics[loss], usual_steps / max(steps, 1), larger, quicker)
    return replace(outcome, metrics={**metrics, "ranking_loss": forecast})


def forecast_loss(loss: float, longer: float, larger: float, quicker: float) -> float:
    """Of a network as the winner. The first candidate would train so many times `longer` than it
    has, and it is so many times `larger` and `quicker` than that one, which suits the time."""
    return loss * longer**-EARLY_POWER * (larger**-LATE_POWER + quicker**-LATE_POWER) / 2


def _winner_steps(task: Task, convnet: Convnet) -> float:
    """The steps that this network would get if it won."""
    space = _space(task)
    speed = _step_seconds(task, space.start) / _step_seconds(task, convnet)
    return speed * space.epochs * task.epoch_steps


def _step_seconds(task: Task, convnet: Convnet) -> float:
    work = workload(convnet, task.context.image)
    return work.step_seconds(task.recipe.batch_size, task.loader.device.kind)


def _space(task: Task) -> ConvnetSpace:
    assert isinstance(task.space, ConvnetSpace)
    return task.space
