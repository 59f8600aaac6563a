"""Gets a search on images ready: its space, its components, and its images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hesm.core import InputError, WeightSharingModel
from hesm.measurers.images.plan import plan_options
from hesm.measurers.images.sizing import choose_size, typical_architecture
from hesm.nn import Brief, Unavailable
from hesm.runner.run import Run
from hesm.runner.session import ImageSession
from hesm.runner.timing import Timing
from hesm.runs.config import Config


class Opening:
    """A search of one space. Call `adapt`, and then `load`."""

    def __init__(self, session: ImageSession, config: Config) -> None:
        self.session, self._config = session, config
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


def first_available(
    run: Run, spaces: Sequence[Config], objects: Mapping[str, Any]
) -> tuple[Opening, Sequence[Config]]:
    """The first of the `spaces` that can serve the run, and those after it."""
    notes: list[str] = []
    while True:
        config, *spaces = spaces
        opening = Opening(ImageSession(run, config, objects), config)
        opening.session.notes += notes
        try:
            opening.adapt()
            return opening, spaces
        except Unavailable as reason:
            if not spaces:
                raise
            notes.append(f"{reason} So this run searches from scratch.")


def better_of(first: Opening, config: Config, objects: Mapping[str, Any]) -> Opening:
    """The `first`, which is loaded, unless the space of `config` has a lower forecast error."""
    session = first.session
    rival = Opening(ImageSession(session.run, config, objects, session.catalogue), config)
    first_error, rival_error = _forecasts(first, rival)
    note = (
        f"Linear probes forecast an error of {first_error:.1%} with `{first.name}`, and of "
        f"{rival_error:.1%} with `{rival.name}`."
    )
    winner = first
    if rival_error < first_error:
        try:
            rival.adapt()
            rival.load()
            winner = rival
        except InputError as reason:
            note += f" But that cannot start. {reason}"
    notes = [*session.notes, *winner.session.notes, f"{note} This run searches `{winner.name}`."]
    winner.session.notes[:] = dict.fromkeys(notes)
    return winner


def _forecasts(first: Opening, rival: Opening) -> tuple[float, float]:
    """Both from the images that the `first` has decoded. It stops probing once it leads."""
    session, first_error = first.session, 1.0
    show = {"event": "count", "activity": "Comparing spaces", "total": 2}
    session.run.terminal(show | {"done": 0})
    brief = replace(rival.brief, context=session.context)
    rival_error = min(rival.session.space.forecasts(session.loader_at, brief))
    session.run.terminal(show | {"done": 1})
    for error in session.space.forecasts(session.loader_at, first.brief):
        first_error = min(first_error, error)
        if first_error <= rival_error:
            break
    return first_error, rival_error
