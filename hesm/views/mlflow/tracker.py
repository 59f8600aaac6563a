"""Copies a journal to MLflow in a thread of its own, so that a bad server never holds up a run."""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any

from hesm.core.journal import Event
from hesm.views.mlflow.client import Address, MlflowRun, import_mlflow
from hesm.views.mlflow.metrics import Metrics, Point

INTERVAL = 2.0  # seconds between sendings
FIRST_ANSWER_SECONDS = 4.0  # that a run's end waits for a server
OPENING_SECONDS = 8.0  # that a timed run waits for a new local database to be set up
SENDING_SECONDS = 300.0  # and for the rest, once it has answered
STATUSES = {"finished": "FINISHED", "interrupted": "KILLED", "failed": "FAILED"}
# By each run's key. A slow server may still be answering a closed tracker when its run is resumed.
TURNS: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


def new_tracking(name: str) -> dict[str, Any]:
    """For a journal's first line: all that a later process needs to find the same MLflow run."""
    address = Address.choose()
    return {
        "tracking_uri": address.shown,
        "experiment": address.experiment,
        "name": name,
        "key": uuid.uuid4().hex,
        "began": time.time(),
    }


@dataclass(frozen=True)
class Request:
    then: Callable[[MlflowRun], None] | None = None
    answered: threading.Event = field(default_factory=threading.Event)
    succeeded: Future[bool] = field(default_factory=Future)


class Tracker:
    def __init__(self, events: Sequence[Event]) -> None:
        """`events` is the journal's own list, which grows."""
        import_mlflow()
        self._events = events
        self._tracking = events[0]["tracking"]
        self._address = Address.choose(self._tracking)
        self._run: MlflowRun | None = None
        self._metrics = Metrics()
        self._points: list[tuple[Point, float]] = []  # that wait to be sent
        self._read = self._sent = 0  # numbers of events
        self._requests: SimpleQueue[Request | None] = SimpleQueue()
        self._reason = "no answer"
        self._is_closed = False
        self._first = Request()
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def reference(self) -> dict[str, str] | None:
        if self._run is None:
            return None
        return {"tracking_uri": self._address.shown, "run_id": self._run.id}

    @property
    def problem(self) -> str:
        return (
            f"MLflow at {self._address.shown} failed ({self._reason}). The run folder has "
            "everything, and `hesm resume` on it sends what is missing."
        )

    def wait_for_database(self) -> None:
        """Setting one up takes seconds of this process, which would slow whatever ran beside it."""
        if self._address.database:
            self._first.answered.wait(OPENING_SECONDS)

    def flush(self, then: Callable[[MlflowRun], None] = lambda run: None) -> bool:
        """Wait until all events are sent and `then` is done, and say whether they are."""
        self._requests.put(request := Request(then))
        patience = SENDING_SECONDS if self._address.database else FIRST_ANSWER_SECONDS
        try:
            return request.answered.wait(patience) and request.succeeded.result(SENDING_SECONDS)
        except TimeoutError:
            return False

    def close(self) -> None:
        self._is_closed = True
        self._requests.put(None)

    def _work(self) -> None:
        request: Request | None = self._first
        while request:
            try:
                with TURNS[self._tracking["key"]]:
                    if self._is_closed:
                        return
                    self._send(request)
            except Exception as error:
                self._reason = self._address.explain(error)
                request.succeeded.set_result(False)
            else:
                request.succeeded.set_result(True)
            request.answered.set()
            try:
                request = self._requests.get(timeout=INTERVAL)
            except Empty:
                request = Request()

    def _send(self, request: Request) -> None:
        start, count = self._events[0], len(self._events)
        if count == self._sent and not request.then:
            return
        if self._run is None:
            self._run = MlflowRun.open(self._address, self._tracking["name"], self._tracking["key"])
        last = [x for x in self._events[self._sent : count] if x["event"] != "sent"][-1:]
        for event in last:
            self._run.set_status(
                STATUSES[event["status"]] if event["event"] == "end" else "RUNNING"
            )
        request.answered.set()
        if not self._sent:
            self._run.log_config(start["config"])
            self._run.log_tags({"metric": start["metric"]})
        for event in self._events[self._read : count]:
            # A point's time follows from the journal, so sending it twice does not double it.
            when = self._tracking["began"] + event["elapsed"]
            self._points += [(point, when) for point in self._metrics.of_event(event)]
        self._read = count
        self._run.log_points(self._points)
        for event in self._events[self._sent : count]:
            if changes := event.get("settings"):  # params can never change
                self._run.log_tags(changes)
        self._points, self._sent = [], count
        if request.then:
            request.then(self._run)
