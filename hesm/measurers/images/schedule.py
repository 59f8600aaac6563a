"""Turns a space's stages and a run's budget into the length of every training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from hesm.measurers.images.plan import PlanOptions
from hesm.nn import Stage
from hesm.training import MIN_WINNER_STEPS

# The winner.
WINNER_EPOCHS, WINNER_STEPS = 5, 1000  # it should train for both; networks are sized for that
SHORT_WINNER_STEPS = 300  # a run without --time gives it at least these
MAX_WINNER_SHARE = 0.7
# The search.
DEFAULT_TRIALS = 20
MIN_TRIALS = 18  # are planned for even in a short time, so that most are the surrogate's picks
TRIALS_PER_STEP = 0.21  # with more time, candidates grow in number and in steps at this ratio
MIN_STEPS = 10
MAX_CANDIDATE_EPOCHS, MAX_CANDIDATE_STEPS = 5, 300  # a candidate trains no longer than both
SEMIFINAL_TRIALS = 40  # with fewer, a semifinal would only repeat the final
PROMOTED_SHARE = 0.25  # of the candidates, as the hierarchical evaluator has it by default
SUPERNET_STEPS = 25  # candidates that train this long gain nothing from one; see docs/benchmarks.md
SLOW_TRIAL = 3  # under --time, a trial is cut short at this many times a typical one's seconds


class Speed(NamedTuple):
    """The seconds that a typical network takes."""

    full_step: float  # at full size, on all the cores
    proxy_step: float  # at the proxy's size, in one worker
    slowdown: float  # of a worker's step at full size, as a multiple of `proxy_step`
    overhead: float  # of each trial, apart from its steps


class Resources(NamedTuple):
    seconds: float  # for all the stages together
    is_deadline: bool  # if not, the seconds are nominal, and only set the numbers of steps
    trials: int | None  # as the user has set them
    architectures: float  # how many the space has, if they are few
    workers: int
    epoch_steps: float


@dataclass(frozen=True)
class Schedule:
    stages: list[Stage]  # with their shares and epochs; without epochs, the clock decides
    timeouts: dict[str, float]  # the seconds after which a stage's training is cut short
    expected_trials: int | None
    plan: PlanOptions
    speed: Speed | None  # None if the stages have their own `measure` functions
    workers: int
    winner: str | None = None  # the name of the stage that gets all the time that is left
    notes: Sequence[str] = ()
    seconds: float = math.inf  # that such functions share, in a run without a deadline

    def settled(self, proposed: Sequence[Stage]) -> dict[str, Any]:
        """The `plan` section that gives this schedule again."""
        epochs = {x.name: 0.0 for x in proposed} | {x.name: x.epochs for x in self.stages}
        plan = self.plan.model_dump() | {f"{name}_epochs": x for name, x in epochs.items()}
        finalists = next((x.entrants for x in self.stages[:-1] if x.entrants), None)
        return plan | {"finalists": self.plan.finalists or finalists}


def wanted_winner_steps(epoch_steps: float) -> float:
    return max(WINNER_EPOCHS * epoch_steps, WINNER_STEPS)


def normalised(stages: Sequence[Stage]) -> list[Stage]:
    """With shares that add up to 1, apart from a supernet's, which the others make room for."""
    total = sum(each.share for each in stages if not each.pretrain)
    return [replace(each, share=each.share / total) for each in stages]


def make_schedule(
    proposed: Sequence[Stage],
    plan: PlanOptions,
    resources: Resources,
    speed: Speed | None,
    wants_supernet: bool,
) -> Schedule:
    """`wants_supernet` is whether the user has named or configured one."""
    stages = _with_users_plan(normalised(proposed), plan, resources.workers)
    winner = proposed[-1].name if proposed[-1].entrants == 1 else None
    if speed is None:
        stages, workers = _scale_shares(stages, 1.0), resources.workers
        return Schedule(stages, {}, None, plan, None, workers, winner, seconds=resources.seconds)
    schedule = _schedule(stages, plan, resources, speed)
    if not wants_supernet and any(x.pretrain and x.epochs is None for x in stages):
        without = _schedule([x for x in stages if not x.pretrain], plan, resources, speed)
        steps = round((without.stages[0].epochs or 0) * resources.epoch_steps)
        if steps >= SUPERNET_STEPS:
            note = (
                f"No supernet is trained: after {steps} steps, fresh candidates are ranked as "
                "well as inheriting ones."
            )
            schedule = replace(without, notes=[note])
    return replace(schedule, winner=winner)


def _with_users_plan(proposed: Sequence[Stage], plan: PlanOptions, workers: int) -> list[Stage]:
    """Apply the user's epochs and finalists, and leave out the stages that they have set to 0."""
    stages = []
    for stage in proposed:
        epochs, entrants = getattr(plan, f"{stage.name}_epochs"), stage.entrants
        if entrants and entrants > 1:  # add a few, if workers would otherwise be idle
            entrants = plan.finalists or min(math.ceil(entrants / workers) * workers, 2 * entrants)
        stages.append(
            replace(stage, entrants=entrants, epochs=stage.epochs if epochs is None else epochs)
        )
    first = _first(stages)
    finals = [each for each in stages if each.entrants]
    if not finals or finals[0].epochs == 0:
        # A candidate's own weights go on to be shipped, so it must have the full size.
        stages = [replace(x, proxy=False) for x in stages if x is first or x.entrants or x.pretrain]
    return [each for each in stages if each.epochs != 0 or each.name == first.name]


def _schedule(
    stages: list[Stage], plan: PlanOptions, resources: Resources, speed: Speed
) -> Schedule:
    first, stages = _first(stages), _reserve_winner(stages, resources, speed)
    trials = _trials(_first(stages), resources, speed)
    if trials < SEMIFINAL_TRIALS:
        kept = (x for x in stages if x.name == first.name or x.entrants or x.pretrain or x.epochs)
        stages = _reserve_winner(list(kept), resources, speed)
    # Under a deadline, workers lengthen the trials; without one, they shorten the run.
    workers = resources.workers if resources.is_deadline else 1
    count: float = trials if resources.is_deadline else min(trials, DEFAULT_TRIALS)
    scheduled: list[Stage] = []
    timeouts, expected_trials, steps = {}, None, 0.0
    for stage in stages:
        seconds = resources.seconds * stage.share
        step = speed.proxy_step * (1 if stage.proxy else speed.slowdown)
        if stage.pretrain:
            planned = max(round(seconds / step), MIN_STEPS)
        elif stage.entrants:
            least = SHORT_WINNER_STEPS if stage is stages[-1] else math.ceil(steps)
            planned = max(round(seconds / stage.entrants / speed.full_step), least)
        elif stage.name == first.name:
            most = max(MAX_CANDIDATE_EPOCHS * resources.epoch_steps, MAX_CANDIDATE_STEPS)
            planned = round(min((seconds * workers / count - speed.overhead) / step, most))
            planned = max(planned, MIN_STEPS)
        else:  # the evaluator promotes some of those from the stage before
            planned = round(steps * stage.share / scheduled[-1].share / PROMOTED_SHARE)
        if stage.epochs is None and not (stage.entrants and resources.is_deadline):
            stage = replace(stage, epochs=planned / resources.epoch_steps)
        scheduled.append(stage)
        if not stage.pretrain:
            steps = (stage.epochs or 0) * resources.epoch_steps
        if resources.is_deadline and not (stage.entrants or stage.pretrain):
            typical = steps * step + speed.overhead
            timeouts[stage.name] = min(SLOW_TRIAL * typical, max(seconds / 4, typical / 4))
            expected_trials = expected_trials or math.ceil(seconds * workers / typical)
    if not resources.is_deadline:
        scheduled = _share_by_steps(scheduled, trials)
    return Schedule(scheduled, timeouts, expected_trials, plan, speed, resources.workers)


def _reserve_winner(stages: list[Stage], resources: Resources, speed: Speed) -> list[Stage]:
    """Shares that add up to 1. The winner's is set first, and the others divide what is left."""
    *others, last = stages
    if last.entrants != 1:
        return _scale_shares(stages, 1.0)
    share, step_share = last.share, speed.full_step / resources.seconds
    if resources.is_deadline and last.epochs is None:
        wanted = min(wanted_winner_steps(resources.epoch_steps) * step_share, MAX_WINNER_SHARE)
        share = min(max(share, wanted, MIN_WINNER_STEPS * step_share), 0.99)
    return [*_scale_shares(others, 1 - share), replace(last, share=share)]


def _scale_shares(stages: list[Stage], total: float) -> list[Stage]:
    factor = total / sum(each.share for each in stages)
    return [replace(each, share=each.share * factor) for each in stages]


def _trials(first: Stage, resources: Resources, speed: Speed) -> float:
    """How many candidates to plan for."""
    trials: float = resources.trials or DEFAULT_TRIALS
    if resources.is_deadline and not resources.trials:
        steps = resources.seconds * first.share * resources.workers / speed.proxy_step
        trials = max(math.sqrt(TRIALS_PER_STEP * steps), MIN_TRIALS)
    return min(trials, resources.architectures)


def _share_by_steps(stages: list[Stage], trials: float) -> list[Stage]:
    """Without a deadline, the shares serve only to estimate the time left."""
    first = _first(stages)

    def trainings(stage: Stage) -> float:
        searched = trials if stage is first else trials * PROMOTED_SHARE
        return 1 if stage.pretrain else stage.entrants or searched

    return [replace(x, share=trainings(x) * (x.epochs or 1e-3)) for x in stages]


def _first(stages: Sequence[Stage]) -> Stage:
    """The stage that measures every candidate."""
    return next(each for each in stages if not each.pretrain)
