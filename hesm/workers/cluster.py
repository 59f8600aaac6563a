"""Workers on a Ray cluster. Ray places the trials, and runs again those whose worker died."""

import logging
import os
import pickle
import signal
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from hesm.core import InputError, SearchError
from hesm.core.measuring import Worker
from hesm.core.records import Outcome, Trial
from hesm.workers.remote import answer, lost, pack, unpack, width_for

RETRIES = 2
# Ray reads these from the environment alone. By its defaults, a wrong address takes many minutes.
ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
    "RAY_gcs_server_request_timeout_seconds": "5",
}

_workers: dict[str, Worker] = {}  # in a worker's process: the latest run's


@contextmanager
def connected(address: str) -> Iterator[dict[str, float]]:
    """The cluster's resources. A connection that the caller has made is used, and left open."""
    for variable, value in ENVIRONMENT.items():
        os.environ.setdefault(variable, value)
    try:
        import ray
    except ImportError:
        raise InputError("Ray is an extra. Run: pip install ray") from None
    if ray.is_initialized():
        yield ray.cluster_resources()
        return
    on_termination = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {error} Start one with `ray start --head`."
        ) from None
    if signal.getsignal(signal.SIGTERM) != on_termination:  # Ray puts in a handler of its own
        signal.signal(signal.SIGTERM, on_termination)
    try:
        yield ray.cluster_resources()
    finally:
        ray.shutdown()


class Cluster:
    """Use it while `connected`."""

    def __init__(self, worker: Worker, workers: int, uses_gpus: bool) -> None:
        import ray

        self.workers, self.width = workers, width_for(workers)
        blob, maps = pack(worker)
        # Each node fetches this once, and its workers share the arrays' memory.
        self._luggage = ray.put((uuid.uuid4().hex, blob, [np.asarray(each) for each in maps]))
        self._task = ray.remote(num_cpus=1, num_gpus=int(uses_gpus), max_calls=0)(_answer)
        self._threads = ThreadPoolExecutor(workers)
        self._running: set[Any] = set()

    def submit(self, trial: Trial, brief: Any) -> Future[Outcome]:
        return self._threads.submit(self._measure, trial, pickle.dumps(brief))

    def close(self) -> None:
        import ray

        self._threads.shutdown(wait=False, cancel_futures=True)
        for each in list(self._running):
            ray.cancel(each, force=True)
        self._threads.shutdown()

    def _measure(self, trial: Trial, brief: bytes) -> Outcome:
        import ray

        promise = self._task.options(max_retries=RETRIES).remote(self._luggage, trial, brief)
        self._running.add(promise)
        try:
            return pickle.loads(ray.get(promise))
        except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError):
            return lost()
        except ray.exceptions.RayError as error:
            raise SearchError(
                f"The Ray cluster failed; each node needs the same packages as this one. {error}"
            ) from error
        finally:
            self._running.discard(promise)


def _answer(luggage: tuple[str, bytes, list[np.ndarray]], trial: Trial, brief: bytes) -> bytes:
    key, blob, arrays = luggage
    if key not in _workers:
        _workers.clear()
        _workers[key] = unpack(blob, arrays)
    return answer(_workers[key], trial, brief)
