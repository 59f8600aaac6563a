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
        return leaders

    def job(self, trial: Trial) -> DelegatedJob:
        setup, stage, architecture = self._setup, self._stages[trial.level], trial.architecture
        assert stage.measure
        spec = setup.space.network(architecture, setup.context)
        is_known = any(each.architecture == architecture for each in self._measured)
        earlier = self._latest(architecture) if is_known else None
        goes_on = self._warm_start or self._is_winner(trial.level)
        weights = None
        if earlier and goes_on and self._store.has(earlier.trial):
            weights = PackedWeights(self._store.load(earlier.trial))
        planned = self._schedule.seconds * stage.share / (stage.entrants or 1)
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
