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
from hesm.core.measurer import Worker
from hesm.core.records import Outcome, Trial
from hesm.workers.remote import answer, pack, unpack, width_for, worker_died

RETRIES = 2
# Ray reads these from the environment alone. By its defaults, a wrong address takes many minutes.
ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_NUM_REDIS_GET_RETRIES": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
    "RAY_gcs_server_request_timeout_seconds": "5",
}

Payload = tuple[bytes, list[Any]]  # a pickle, and references to the arrays in it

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
        self._arrays: dict[int, tuple[np.memmap, Any]] = {}  # by id; the array keeps its id alive
        self._payload = ray.put((uuid.uuid4().hex, self._pack(worker)))
        self._task = ray.remote(num_cpus=1, num_gpus=int(uses_gpus), max_calls=0)(_answer)
        self._threads = ThreadPoolExecutor(workers)
        self._running: set[Any] = set()

    def submit(self, trial: Trial, job: Any) -> Future[Outcome]:
        return self._threads.submit(self._measure, trial, self._pack(job))

    def close(self) -> None:
        import ray

        self._threads.shutdown(wait=False, cancel_futures=True)
        for each in list(self._running):
            ray.cancel(each, force=True)
        self._threads.shutdown()

    def _pack(self, value: Any) -> Payload:
        """Each node fetches an array once, and its workers share that memory."""
        import ray

        blob, maps = pack(value)
        for each in maps:
            if id(each) not in self._arrays:
                self._arrays[id(each)] = each, ray.put(np.asarray(each))
        return blob, [self._arrays[id(each)][1] for each in maps]

    def _measure(self, trial: Trial, job: Payload) -> Outcome:
        import ray

        promise = self._task.options(max_retries=RETRIES).remote(self._payload, trial, job)
        self._running.add(promise)
        try:
            return pickle.loads(ray.get(promise))
        except ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError:
            return worker_died()
        except ray.exceptions.RayError as error:
            raise SearchError(
                f"The Ray cluster failed; each node needs the same packages as this one. {error}"
            ) from error
        finally:
            self._running.discard(promise)


def _answer(worker: tuple[str, Payload], trial: Trial, job: Payload) -> bytes:
    import ray

    run, (blob, arrays) = worker
    if run not in _workers:
        _workers.clear()
        _workers[run] = unpack(blob, ray.get(arrays))
    return answer(_workers[run], trial, unpack(job[0], ray.get(job[1])))
