"""What a run on images keeps in its folder as it goes: curves, checkpoints and weights."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from hesm.core import Weights
from hesm.core.errors import storing
from hesm.core.journal import Journal, select
from hesm.core.records import Trial
from hesm.data.cache import digest
from hesm.training import Progress, Task
from hesm.training.checkpoint import Checkpoint, Place, load_weights, save_weights


class Keeper:
    journal: Journal

    def __init__(self, interval: float) -> None:
        self._interval = interval

    def open(self, folder: Path, journal: Journal) -> None:
        self._folder, self.journal = folder.absolute(), journal
        with storing(folder):
            folder.mkdir(exist_ok=True)
        self._drawn = {each["trial"]: each["step"] for each in select(journal.events, "curve")}

    def place(self, task: Task, trial: Trial | None) -> Place:
        """For a trial's long training or, without a trial, the supernet's."""
        if trial is None:
            return Place(self._path("supernet"), self._interval)
        name = f"training-{trial.level}-{digest(task.space.format(trial.architecture))}"
        return Place(self._path(name), self._interval)

    def watch(self, task: Task, trial: Trial | None) -> Task:
        """The task with its checkpoint, and telling the journal of its curve."""
        place = self.place(task, trial)
        checkpoint = Checkpoint(
            place, partial(self.journal.write, "checkpoint", name=place.path.stem)
        )
        on_progress = partial(self._draw, trial.number if trial else None)
        return replace(task, on_progress=on_progress, checkpoint=checkpoint)

    def save(self, trial: int, weights: Weights) -> None:
        save_weights(self._path(f"trial-{trial}"), weights)

    def load(self, trial: int) -> Weights:
        return load_weights(self._path(f"trial-{trial}"))[0]

    def tidy(self) -> None:
        """After a run has finished, none of its trainings is ever taken up again."""
        for path in self._folder.glob("training-*"):
            path.unlink()

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.safetensors"

    def _draw(self, trial: int | None, point: Progress) -> None:
        if point.step > self._drawn.get(trial, 0):  # else it is a repeat since the last checkpoint
            self._drawn[trial] = point.step
            self.journal.write("curve", trial=trial, **asdict(point))
