"""A run's result, derived from its journal."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from hesm.core.journal import Event, select
from hesm.core.records import Measurement
from hesm.core.savings import Savings, account, count_architectures
from hesm.runs.stored import StoredRun
from hesm.runs.trust import Trust, assess_trust, kendall_tau


@dataclass(frozen=True)
class Measured:
    architecture: Any  # the text or, in a space of choices, a mapping
    text: str = field(repr=False)
    score: float
    trial: int
    params: int | None = None
    flops: int | None = None
    latency: float | None = None  # seconds; timed only under a latency limit

    def as_json(self) -> dict[str, Any]:
        fields = vars(self) | {"architecture": self.text}
        return {name: value for name, value in fields.items() if name != "text"}


@dataclass(frozen=True)
class Result:
    """What `result.json` holds. docs/runs.md describes each field."""

    format: int
    status: str
    best: Measured
    metric: str
    test_score: float | None
    measured: int
    predicted: int
    failed: int
    surrogate_tau: float | None
    trust: Trust | None
    savings: Savings | None
    seconds: float
    gpu_days: float | None
    images_trained: int | None
    image_size: list[int] | None
    mlflow: dict[str, str] | None
    folder: str
    notes: list[str]
    pareto: list[Measured] = field(repr=False)

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {
            "best": self.best.as_json(),
            "trust": self.trust and asdict(self.trust),
            "savings": self.savings and asdict(self.savings),
            "pareto": [each.as_json() for each in self.pareto],
        }


def result_so_far(run: StoredRun) -> Result | None:
    """The result or, if the run is unfinished, what it would be with the leader as the winner."""
    events = run.events
    if not run.is_finished:
        scored = (Measurement.read(each, None, run.sign) for _, each in run.timeline())
        leader = max(scored, key=lambda each: each.merit, default=None)
        if leader is None:
            return None
        end = {"event": "end", "status": run.status, "winner": leader.trial}
        events = [*events, end | {"elapsed": events[-1]["elapsed"]}]
    return summarise(events, str(run.folder))


def summarise(events: Sequence[Event], folder: str) -> Result:
    """The result of a finished run."""
    start, end = events[0], select(events, "end")[-1]
    references = [each["mlflow"] for each in events if each.get("mlflow")]
    events = events[: events.index(end) + 1]
    measurements = select(events, "measurement")
    generations = select(events, "generation")
    data = start.get("data")
    return Result(
        format=start["format"],
        status=end["status"],
        best=_measured(measurements[end["winner"]]),
        metric=start["metric"],
        test_score=end.get("test_score"),
        measured=count_architectures(measurements),
        predicted=sum(each["predicted"] for each in generations),
        failed=sum(each["error"] is not None for each in measurements),
        surrogate_tau=surrogate_tau(measurements),
        trust=assess_trust(events, end["winner"]),
        savings=account(events) if generations else None,
        seconds=end["elapsed"],
        gpu_days=start["gpus"] * end["elapsed"] / 86400 or None,
        images_trained=_images_trained(events) if data else None,
        image_size=end.get("image_size", data["shape"][:2]) if data else None,
        mlflow=references[-1] if references else None,
        folder=folder,
        notes=[*start["notes"], *(each["text"] for each in select(events, "note"))],
        pareto=_pareto_front(measurements),
    )


def surrogate_tau(measurements: Sequence[Event]) -> float | None:
    """Kendall's τ between what the surrogate said of unseen candidates and what they scored."""
    pairs = [(each["predicted"], each["score"]) for each in measurements]
    return kendall_tau([pair for pair in pairs if None not in pair])


def _images_trained(events: Sequence[Event]) -> int:
    trials = [each["metrics"] for each in select(events, "measurement") if each["metrics"]]
    supernet = [x["step"] * x["batch_size"] for x in select(events, "curve") if x["trial"] is None]
    return sum(each["steps"] * each["batch_size"] for each in trials) + max(supernet, default=0)


def _measured(event: Event) -> Measured:
    sizes = {name: event["costs"].get(name) for name in ("params", "flops", "latency")}
    return Measured(
        event["architecture"], event["architecture"], event["score"], event["trial"], **sizes
    )


def _pareto_front(measurements: Sequence[Event]) -> list[Measured]:
    """The candidates that no smaller one matches. Only the first level's scores compare."""
    sized = [x for x in measurements if x["level"] == 0 and "params" in x["costs"]]
    front: list[Measured] = []
    for each in sorted(sized, key=lambda x: (x["costs"]["params"], -x["score"])):
        if not front or each["score"] > front[-1].score:
            front.append(_measured(each))
    return front
