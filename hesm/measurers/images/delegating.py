"""Measures by a space's own functions, which are given seconds and decide how to use them."""

from hesm.core import Architecture
from hesm.core.records import Trial
from hesm.measurers.images.job import DelegatedJob, PackedWeights
from hesm.measurers.images.measurer import ImageMeasurer
from hesm.training import Assignment


class DelegatingMeasurer(ImageMeasurer):
    def shortlist(
        self, level: int, leaders: list[Architecture], seconds: float | None
    ) -> list[Architecture]:
        stage = self._stages[level]
        if stage is self._stages[-1] or stage.epochs or stage.entrants == 1:
            return leaders
        seconds = self._schedule.seconds * stage.share if seconds is None else seconds
        rounds = int(seconds // stage.min_seconds) if stage.min_seconds else len(leaders)
        entrants = leaders[: rounds * self._schedule.workers]
        # One alone decides nothing, unless it meets the finalists of an extended run.
        has_rivals = len(entrants) > 1 or any(each.level == level for each in self._measured)
        return entrants if has_rivals else []

    def job(self, trial: Trial) -> DelegatedJob:
        setup, stage, architecture = self._setup, self._stages[trial.level], trial.architecture
        assert stage.measure
        spec = setup.space.network(architecture, setup.context)
        own = [each for each in self._measured if each.architecture == architecture]
        # In an extended run, the latest may be at a lower level than an older one.
        earlier = next(
            (x for x in reversed(own) if self._store.has(x.trial)), own[-1] if own else None
        )
        goes_on = self._warm_start or self._is_winner(trial.level)
        weights = None
        if earlier and goes_on and self._store.has(earlier.trial):
            weights = PackedWeights(self._store.load(earlier.trial))
        # Like the clock, the plan passes the time of a stage that was left out to the next.
        since = earlier.level + 1 if earlier else trial.level
        share = sum(each.share for each in self._stages[min(since, trial.level) : trial.level + 1])
        planned = self._schedule.seconds * share / (stage.entrants or 1)
        assignment = Assignment(
            architecture,
            self._seed_of(trial),
            seconds=planned if trial.allowance is None else trial.allowance,
            by_clock=trial.allowance is not None,
            steps=self._steps(stage.epochs, spec.recipe.batch_size),
            weights=weights,
            earlier=earlier.metrics if earlier else {},
            is_last=stage is self._stages[-1],
        )
        costs, data = self._limits.costs.measure(architecture), setup.data_at(spec.input)
        checkpoint = self._checkpoint(trial)
        return DelegatedJob(setup.context, data, stage.measure, assignment, costs, checkpoint)
