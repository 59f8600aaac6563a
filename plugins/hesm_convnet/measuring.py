"""The trainings of a search, and the forecast by which short ones are compared."""

import math
import time
from dataclasses import replace
from functools import partial

from hesm.core import Outcome
from hesm.training import Assignment, Effort, FitPlan, Task, fit
from hesm_convnet.architecture import Convnet
from hesm_convnet.geometry import count_cost, workload
from hesm_convnet.network import whitening_weights
from hesm_convnet.space import ConvnetSpace

CANDIDATE_SHARE = 1 / 80  # of the images that the winner sees
MAX_CANDIDATE_COST = 3  # times the first candidate's; a slower one gets fewer steps
MIN_CANDIDATE_STEPS, MIN_WINNER_STEPS = 20, 100
CANDIDATE_VALIDATION_IMAGES = 500
MAX_LOSS_RANKED_EPOCHS = 2  # later, a low training loss may come from learning images by heart
STEPS_POWER, PARAMS_POWER = 0.1, 0.02
EXPORT_SECONDS = 1.0


def measure_candidate(task: Task, assignment: Assignment) -> Outcome:
    steps = assignment.steps
    if steps == math.inf:
        planned = CANDIDATE_SHARE * _winner_steps(task, _space(task).start)
        most = MAX_CANDIDATE_COST * CANDIDATE_SHARE * _winner_steps(task, assignment.architecture)
        steps = round(max(min(planned, most), MIN_CANDIDATE_STEPS))
    plan = FitPlan(Effort(steps), assignment.seed)
    if assignment.is_last:
        return _fit(task, assignment.architecture, replace(plan, is_last=True))
    plan = replace(plan, validation_images=CANDIDATE_VALIDATION_IMAGES)
    return _with_forecast(_fit(task, assignment.architecture, plan), task, assignment)


def measure_leader(task: Task, assignment: Assignment) -> Outcome:
    """A finalist or the winner, which goes on from its earlier weights for the time that it has."""
    steps, deadline = assignment.steps, math.inf
    fewest = MIN_WINNER_STEPS if assignment.is_last else MIN_CANDIDATE_STEPS
    if assignment.by_clock:
        deadline = time.monotonic() + assignment.seconds - EXPORT_SECONDS * assignment.is_last
    elif steps == math.inf:
        affordable = assignment.seconds / _step_seconds(task, assignment.architecture)
        steps = max(round(affordable), fewest)
    effort = Effort(steps, deadline - time.monotonic(), min_steps=int(min(steps, fewest)))
    plan = FitPlan(effort, assignment.seed, assignment.weights)
    if assignment.is_last:
        plan = replace(plan, is_last=True, fills_time=True)
        return _fit(task, assignment.architecture, plan, deadline)
    return _with_forecast(_fit(task, assignment.architecture, plan), task, assignment)


def _fit(task: Task, convnet: Convnet, plan: FitPlan, deadline: float = math.inf) -> Outcome:
    spec = task.space.network(convnet, task.context)
    whitened = replace(spec, weights=partial(whitening_weights, convnet, task.loader))
    return fit(task, whitened, plan, deadline)


def _with_forecast(outcome: Outcome, task: Task, assignment: Assignment) -> Outcome:
    convnet, metrics = assignment.architecture, outcome.metrics
    steps = max(metrics["steps"] + bool(assignment.weights) * assignment.earlier.get("steps", 0), 1)
    is_short = steps <= MAX_LOSS_RANKED_EPOCHS * task.epoch_steps
    params = count_cost(convnet, task.context.image, task.context.classes).params
    loss = metrics["train_loss" if is_short else "loss"]
    forecast = forecast_loss(loss, _winner_steps(task, convnet) / steps, params)
    return replace(outcome, metrics={**metrics, "ranking_loss": forecast})


def forecast_loss(loss: float, longer: float, params: int) -> float:
    """After a training that is so many times `longer`. It only serves to order networks."""
    return loss * longer**-STEPS_POWER * params**-PARAMS_POWER


def _winner_steps(task: Task, convnet: Convnet) -> float:
    """That this network would get if it won."""
    space = _space(task)
    speed = _step_seconds(task, space.start) / _step_seconds(task, convnet)
    return speed * space.epochs * task.epoch_steps


def _step_seconds(task: Task, convnet: Convnet) -> float:
    work = workload(convnet, task.context.image)
    return work.step_seconds(task.recipe.batch_size, task.loader.device.kind)


def _space(task: Task) -> ConvnetSpace:
    assert isinstance(task.space, ConvnetSpace)
    return task.space
