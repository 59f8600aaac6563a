"""The run folder's `checkpoints/`: trials' weights, and the state of trainings in progress."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from hesm.core import Weights
from hesm.core.errors import storing
from hesm.core.journal import Journal, select
from hesm.core.records import Trial
from hesm.data.cache import digest
from hesm.training import Progress, Task
from hesm.training.checkpoint import Checkpoint, load_weights, save_weights


class CheckpointStore:
    def __init__(self, folder: Path, journal: Journal, interval: float) -> None:
        self._folder = folder.absolute()
        self.journal = journal
        self.interval = interval  # seconds between saves of a long training
        self._last_steps = {x["trial"]: x["step"] for x in select(journal.events, "curve")}
        with storing(folder):
            folder.mkdir(exist_ok=True)

    def training_path(self, level: int, architecture: str) -> Path:
        return self.path(f"training-{level}-{digest(architecture)}")

    def observe(self, task: Task, path: Path, trial: Trial | None) -> Task:
        """The task with a checkpoint, and with its curve going to the journal."""
        on_save = partial(self.journal.write, "checkpoint", name=path.stem)
        on_progress = partial(self._write_curve, trial.number if trial else None, task)
        checkpoint = Checkpoint(path, self.interval, on_save)
        return replace(task, on_progress=on_progress, checkpoint=checkpoint)

    def save(self, trial: int, weights: Weights) -> None:
        save_weights(self.path(f"trial-{trial}"), weights)

    def has(self, trial: int) -> bool:
        return self.path(f"trial-{trial}").exists()

    def load(self, trial: int) -> Weights:
        return load_weights(self.path(f"trial-{trial}"))[0]

    def delete(self, trial: int) -> None:
        self.path(f"trial-{trial}").unlink(missing_ok=True)

    def delete_trainings(self) -> None:
        """Once a run has finished, none of its trainings is ever resumed."""
        for path in self._folder.glob("training-*"):
            path.unlink()

    def path(self, name: str) -> Path:
        return self._folder / f"{name}.safetensors"

    def _write_curve(self, trial: int | None, task: Task, point: Progress) -> None:
        # A resumed training repeats the steps since its checkpoint, which the journal already has.
        if point.step > self._last_steps.get(trial, 0):
            self._last_steps[trial] = point.step
            size = task.recipe.batch_size
            self.journal.write("curve", trial=trial, batch_size=size, **asdict(point))
