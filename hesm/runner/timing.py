"""The speeds from which a run on images is planned: timed under `--time`, and nominal otherwise."""

import math
import time
from typing import Any

from joblib import cpu_count

from hesm.core import Architecture, InputError
from hesm.measurers.images.costs import time_latency
from hesm.measurers.images.measurer import MIN_VALIDATION_IMAGES, SCORING_COST
from hesm.measurers.images.schedule import (
    MIN_STEPS,
    Speed,
    normalised,
    wanted_winner_steps,
)
from hesm.models.model import first_line
from hesm.nn import Context
from hesm.runner.run import CLOSING_SECONDS
from hesm.runner.session import ImageSession
from hesm.training import MIN_WINNER_STEPS, RECALIBRATION_IMAGES
from hesm.training.speed import WARM_UP_STEPS, nominal_step_seconds, timed_step_seconds
from hesm.views.wording import duration
from hesm.workers.remote import pack

# A run without --time is planned for so many seconds.
MIN_SECONDS, MAX_SECONDS = 18.0, 900.0
# One small network cannot keep several cores busy, but several workers can. They are slow to start.
MAX_WORKERS, SMALL_STEP_SECONDS, WORKERS_PAY_AFTER = 4, 0.1, 120.0
MLFLOW_SECONDS, PT2_SECONDS = 1.5, 2.5  # at a run's end, to log the model and to export it as pt2
PUNCTUAL_FROM, TOLERANCE = 60.0, 0.1  # a run of at least a minute ends within 10% of its time


class Timing:
    def __init__(self, session: ImageSession) -> None:
        self._session = session
        self._allowed = session.settings.time
        # A resumed run must get the same schedule, so it uses the timings from its start.
        stored = session.run.stored
        self.recorded: dict[str, Any] | None = stored.start["timings"] if stored else None
        self._steps: dict[tuple[Context, int], float] = {}

    def planned_seconds(self) -> float:
        """For all the stages together."""
        if self._allowed and self.recorded:
            return max(self._allowed - self.recorded["startup"] - self.recorded["closing"], 1e-3)
        if self._allowed:
            return max(self._allowed - self._session.run.elapsed, 1e-3)
        images, trials = self._session.catalogue.train_count, self._session.settings.trials
        space = self._session.space
        seconds = min(max(images * space.seconds_per_image, MIN_SECONDS), MAX_SECONDS)
        return seconds * min(max((trials or math.inf) / space.default_trials, 0.25), 1)

    def is_affordable(self, architecture: Architecture, context: Context) -> bool:
        """Whether a winner of this size would get the training that it needs."""
        space, images = self._session.space, self._session.catalogue.train_count
        steps = wanted_winner_steps(images / space.network(architecture, context).recipe.batch_size)
        seconds = normalised(space.stages)[-1].share * self.planned_seconds()
        return steps * self._step_seconds(architecture, context) <= seconds

    def default_workers(self, typical: Architecture) -> int:
        session = self._session
        if (self._allowed or self.planned_seconds()) < WORKERS_PAY_AFTER:
            return 1
        try:
            pack(session.space)
        except InputError:  # the user's function cannot be sent to another process
            return 1
        if session.device.place.type == "cuda":
            return len(session.device.visible_gpus()) or 1
        if session.is_delegated:  # one process shares more work between its trials
            return 1
        is_small = self._step_seconds(typical, session.context) <= SMALL_STEP_SECONDS
        return min(cpu_count(), MAX_WORKERS) if is_small else 1

    def measure(self, typical: Architecture, workers: int) -> Speed | None:
        """Call it once the images are loaded. Under `--time`, it fills in `recorded`."""
        session = self._session
        if self._allowed and self.recorded:
            return self.recorded["speed"] and Speed(*self.recorded["speed"])
        if session.is_delegated:
            self._record(None, MLFLOW_SECONDS * session.run.is_tracked)
            return None
        full, proxy = session.context, session.space.proxy(session.context)
        step = self._step_seconds(typical, proxy, workers)
        scored = RECALIBRATION_IMAGES + min(
            len(session.setup.data.validation), MIN_VALIDATION_IMAGES
        )
        batch_size = session.space.network(typical, proxy).recipe.batch_size
        speed = Speed(
            full_step=self._step_seconds(typical, full),
            proxy_step=step,
            slowdown=self._step_seconds(typical, full, workers) / step,
            overhead=step * (WARM_UP_STEPS + SCORING_COST * scored / batch_size),
        )
        export = self._export_seconds(typical) if self._allowed or session.is_users_model else 0.0
        if not self._allowed:
            return speed
        if session.settings.max_latency:  # each candidate is exported, to time it
            speed = speed._replace(overhead=speed.overhead + export)
        closing = export + MLFLOW_SECONDS * session.run.is_tracked
        closing += PT2_SECONDS * session.is_users_model
        self._record(speed, closing)
        training = (MIN_STEPS + MIN_WINNER_STEPS) * speed.full_step + 2 * speed.overhead
        self.check_time(training + closing)
        return speed

    def _record(self, speed: Speed | None, closing: float) -> None:
        run = self._session.run
        if self._allowed:
            startup = run.stored.start["elapsed"] if run.stored else run.elapsed
            self.recorded = {"speed": speed, "startup": startup, "closing": closing}

    def deadline(self) -> float | None:
        """When the last training must end, on the journal's clock."""
        closing = self.recorded["closing"] if self.recorded else 0.0
        return self._session.run.deadline(self._allowed, closing)

    def check_time(self, seconds: float) -> None:
        """Refuse a run that lacks so many `seconds`, which the shortest useful training takes."""
        run, allowed = self._session.run, self._allowed
        needed = run.elapsed + seconds + CLOSING_SECONDS
        if run.stored or not allowed or needed <= (1 + TOLERANCE) * allowed:
            return
        problem = (
            f"--time {duration(allowed)} is too short: starting up and the shortest useful "
            f"training, of {MIN_WINNER_STEPS} steps, take about {duration(needed)} here."
        )
        if needed > PUNCTUAL_FROM:
            raise InputError(
                f"{problem} Allow more time, or lower training.batch_size or the network's size."
            )
        self._session.notes.append(f"{problem} The run takes that long.")

    def _step_seconds(
        self, architecture: Architecture, context: Context, workers: int = 1
    ) -> float:
        """Every caller asks about a typical architecture, so one answer serves for each size."""
        if (context, workers) not in self._steps:
            arguments = self._session.space, architecture, context, self._session.device
            try:
                timed = self._allowed and timed_step_seconds(*arguments, workers)
            except Exception:  # what cannot be trained will fail as a trial, with its own error
                timed = None
            self._steps[context, workers] = timed or nominal_step_seconds(*arguments)
        return self._steps[context, workers]

    def _export_seconds(self, architecture: Architecture) -> float:
        """Also tells the user at once if their network cannot be exported."""
        session, started = self._session, time.perf_counter()
        spec = session.space.network(architecture, session.context.for_inference())
        try:
            time_latency(spec, session.context.classes)
        except Exception as error:
            session.notes.append(
                "This network cannot be exported to ONNX, which `hesm predict` needs: "
                f"{first_line(error)}"
            )
        return time.perf_counter() - started
