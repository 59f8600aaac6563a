"""What both kinds of worker share: how work is sent to them, and how they answer."""

import faulthandler
import io
import math
import os
import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np

from hesm.core import InputError
from hesm.core.measurer import Worker, attempt
from hesm.core.records import Outcome, Trial

GRACE_SECONDS = 5.0  # for a hung trial to notice its alarm


def width_for(workers: int) -> int:
    """Results are taken in order, so without a queue one slow trial would idle the rest."""
    return workers + math.ceil(workers / 2) if workers > 1 else 1


def pack(value: Any) -> tuple[bytes, list[np.memmap]]:
    """A pickle, and the memory maps that it refers to but does not copy."""
    maps: list[np.memmap] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, item: Any) -> int | None:
            if not (isinstance(item, np.memmap) and item.size):
                return None
            maps.append(item)
            return len(maps) - 1

    file = io.BytesIO()
    try:
        Pickler(file).dump(value)
    except Exception as error:
        raise InputError(
            f"Your function cannot be sent to workers: {error}. Open such things inside it, or "
            "use one worker."
        ) from None
    return file.getvalue(), maps


def unpack(blob: bytes, arrays: Sequence[np.ndarray]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> np.ndarray:
            return arrays[number]

    return Unpickler(io.BytesIO(blob)).load()


def answer(worker: Worker, trial: Trial, job: Any) -> bytes:
    """Measure a trial. If it hangs where no alarm reaches, the process ends.

    Tensors travel as plain pickles: torch would share them through handles that die with a worker.
    """
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        if trial.limit:
            faulthandler.dump_traceback_later(trial.limit + GRACE_SECONDS, exit=True, file=nowhere)
        try:
            return pickle.dumps(attempt(worker, trial, job))
        finally:
            faulthandler.cancel_dump_traceback_later()


def worker_died() -> Outcome:
    return Outcome(math.nan, error="WorkerDied: the trial crashed its worker, or hung it")
