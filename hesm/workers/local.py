"""Workers on this machine. Each has a pool to itself, so that a crash costs only its own trial."""

import gc
import os
import pickle
import queue
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import loky
import numpy as np
import psutil
from loky.backend import resource_tracker

from hesm.core import SearchError
from hesm.core.measurer import Worker
from hesm.core.records import Outcome, Trial
from hesm.data.cache import cache_folder
from hesm.workers.remote import answer, pack, unpack, width_for, worker_died

ATTEMPTS = 2  # a worker may be killed through no fault of its trial
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class Mapped(NamedTuple):
    """Where an array lies in a file."""

    path: str
    layout: dict[str, Any]

    def open(self) -> np.ndarray:
        return np.ndarray(buffer=_map_file(self.path), **self.layout)


Payload = tuple[bytes, list[Mapped]]  # a pickle, and the arrays that it refers to

_payload: Payload  # of the worker, in a worker's process


class Processes:
    def __init__(self, worker: Worker, workers: int, gpus: Sequence[str]) -> None:
        self.workers, self.width = workers, width_for(workers)
        self._scratch: str | None = None
        self._files: dict[int, tuple[np.memmap, Mapped]] = {}  # by id; the array keeps its id alive
        self._payload = self._pack(worker)
        threads = dict.fromkeys(THREAD_VARIABLES, str(max(loky.cpu_count() // workers, 1)))
        self._environments = [
            threads | ({"CUDA_VISIBLE_DEVICES": gpus[slot % len(gpus)]} if gpus else {})
            for slot in range(workers)
        ]
        self._is_closed, self._replacing = False, threading.Lock()
        self._pools = [self._start(slot) for slot in range(workers)]
        self._idle: queue.SimpleQueue[int] = queue.SimpleQueue()
        for slot in range(workers):
            self._idle.put(slot)
        self._threads = ThreadPoolExecutor(workers)

    def submit(self, trial: Trial, job: Any) -> Future[Outcome]:
        return self._threads.submit(self._measure, trial, self._pack(job))

    def close(self) -> None:
        with self._replacing:
            self._is_closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for pool, _ in self._pools:
            pool.shutdown(kill_workers=True)
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
            resource_tracker.unregister(self._scratch, "folder")

    def _pack(self, value: Any) -> Payload:
        blob, maps = pack(value)
        for each in maps:
            if id(each) not in self._files:
                self._files[id(each)] = each, self._in_a_file(each)
        return blob, [self._files[id(each)][1] for each in maps]

    def _in_a_file(self, array: np.memmap) -> Mapped:
        """All processes map one file, so memory holds one copy."""
        layout = {"shape": array.shape, "dtype": array.dtype}
        if array.filename and array.mode != "c" and Path(array.filename).exists():
            whole = array
            while isinstance(whole.base, np.memmap):  # it may be a slice
                whole = whole.base
            offset = whole.offset + array.ctypes.data - whole.ctypes.data
            return Mapped(
                str(array.filename), layout | {"offset": offset, "strides": array.strides}
            )
        if self._scratch is None:
            self._scratch = tempfile.mkdtemp(prefix="shared-", dir=cache_folder())
            resource_tracker.register(self._scratch, "folder")  # removed even after a kill
        array.tofile(path := Path(self._scratch, str(id(array))))
        return Mapped(str(path), layout)

    def _start(self, slot: int) -> tuple[Any, Future[None]]:
        pool = loky.ProcessPoolExecutor(
            1,
            initializer=_initialise,  # loky replaces a process whose memory has grown
            initargs=(os.getpid(), self._payload),
            env=self._environments[slot],
        )
        return pool, pool.submit(_warm_up)

    def _measure(self, trial: Trial, job: Payload) -> Outcome:
        slot = self._idle.get()
        try:
            for _ in range(ATTEMPTS):
                pool, ready = self._pools[slot]
                if (error := ready.exception()) and not isinstance(error, loky.BrokenProcessPool):
                    raise SearchError(f"A worker could not start: {error!r}") from error
                try:
                    return pickle.loads(pool.submit(_answer, trial, job).result())
                except loky.BrokenProcessPool:
                    with self._replacing:
                        if self._is_closed:
                            break
                        self._pools[slot] = self._start(slot)
            return worker_died()
        finally:
            self._idle.put(slot)


def _initialise(driver: int, worker: Payload) -> None:
    global _payload
    gc.set_threshold(20_000)  # makes importing torch quicker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the driver's to handle
    threading.Thread(target=_die_with, args=[driver], daemon=True).start()
    _payload = worker


@cache
def _worker() -> Worker:
    return _unpack(_payload)


def _warm_up() -> None:
    """Apart from `_initialise`, so that an error reaches the driver."""
    _worker()


def _unpack(payload: Payload) -> Any:
    blob, files = payload
    return unpack(blob, [each.open() for each in files])


@cache
def _map_file(path: str) -> np.memmap:
    return np.memmap(path, mode="r")


def _die_with(driver: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(driver)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def _answer(trial: Trial, job: Payload) -> bytes:
    return answer(_worker(), trial, _unpack(job))
