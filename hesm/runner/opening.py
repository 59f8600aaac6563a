"""Gets a search on images ready: its space, its components, and its images."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hesm.core import InputError, WeightSharingModel
from hesm.data import Catalogue
from hesm.measurers.images.plan import plan_options
from hesm.measurers.images.sizing import choose_size, typical_architecture
from hesm.nn import Brief, Unavailable
from hesm.runner.run import Run
from hesm.runner.session import ImageSession
from hesm.runner.timing import Timing
from hesm.runs.config import Config


class Opening:
    """A search of one space. Call `adapt`, and then `load`."""

    def __init__(
        self,
        run: Run,
        config: Config,
        objects: Mapping[str, Any],
        catalogue: Catalogue | None = None,
    ) -> None:
        self._config = config
        self.session = session = ImageSession(run, config, objects, catalogue)
        session.settings = session.settings.with_default_budget(session.space.default_trials)
        self.timing = Timing(session)
        self.plan = plan_options(session.space.stages).check(config.section("plan"), "plan")
        if session.is_delegated:
            self.plan.check_applies_to(session.space.stages)

    @property
    def name(self) -> str:
        return self.session.components.sections["space"]["name"]

    @property
    def brief(self) -> Brief:
        seconds, epochs = self.timing.planned_seconds(), self.plan.winner_epochs
        return self.session.brief(seconds, self.timing.check_time, epochs)

    def adapt(self) -> None:
        """Also chooses the size, and a typical architecture, by whose speed the run is planned."""
        session = self.session
        session.adapt(self.brief)
        space, context, limits = session.space, session.context, session.settings.limits
        if session.run.stored:  # its settings have the size that it chose
            self._size = space.default_size(context)
            self.typical = typical_architecture(space, self._size)
        else:
            self._size, self.typical = choose_size(
                space, context, limits, self.timing.is_affordable
            )
        self.method, self.supernet = session.components.method(space), self._supernet()
        self.plan = plan_options(space.stages).check(self._config.section("plan"), "plan")

    def load(self) -> None:
        self.session.load(self._size)

    def _supernet(self) -> WeightSharingModel | None:
        if default := self.session.space.supernet:
            return self.session.components.build("supernet", default=default)
        if self._config.section("supernet"):
            raise InputError("The networks of this space share no weights. Name no supernet.")
        return None


def first_available(run: Run, spaces: list[Config], objects: Mapping[str, Any]) -> Opening:
    """Takes settings from the front of `spaces`, until their space can serve the run."""
    notes: list[str] = []
    while True:
        opening = Opening(run, spaces.pop(0), objects)
        opening.session.notes += notes
        try:
            opening.adapt()
            return opening
        except Unavailable as reason:
            if not spaces:
                raise
            notes.append(f"{reason} So this run searches from scratch.")


def better_of(loaded: Opening, config: Config, objects: Mapping[str, Any]) -> Opening:
    """The one with the lower forecast error. A rival that wins is adapted and loaded in turn."""
    session = loaded.session
    rival = Opening(session.run, config, objects, session.catalogue)
    brief = replace(rival.brief, context=session.context)
    theirs, ours = min(rival.session.space.forecasts(session.loader_at, brief)), 1.0
    for forecast in session.space.forecasts(session.loader_at, loaded.brief):
        if (ours := min(ours, forecast)) <= theirs:
            break
    winner = loaded if ours <= theirs else rival
    if winner is rival:
        rival.adapt()
        rival.load()
    winner.session.notes.append(
        f"This run searches `{winner.name}`. Linear probes forecast an error of {ours:.1%} with "
        f"`{loaded.name}`, and of {theirs:.1%} with `{rival.name}`."
    )
    return winner
