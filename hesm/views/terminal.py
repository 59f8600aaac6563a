"""Progress on standard error: a live line on a terminal, a plain log when piped."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from hesm.core.journal import Event
from hesm.data.catalogue import listing
from hesm.views.survey import survey_facts
from hesm.views.wording import duration, printable, score_text, wrapped

PHASES = {
    "supernet": "Training the supernet",
    "search": "Searching",
    "finalist": "Training the finalists",
    "winner": "Training the winner",
    "training": "Training",
}
LOG_INTERVAL = 15.0  # seconds between lines of a piped log that only say how far the run is
DIGITS_HINT = "the embedded handwritten digits; --data names your own"


class Countdown:
    """The time left. It is worked out whenever the live line is drawn, so it never stands still."""

    def __init__(self, seconds: float, is_exact: bool) -> None:
        self._end = time.monotonic() + seconds
        self._prefix = "" if is_exact else "at most "

    def __str__(self) -> str:
        return f"{self._prefix}{duration(max(self._end - time.monotonic(), 0))} left"


class Joined(list[object]):
    def __str__(self) -> str:
        return ", ".join(map(str, self))


class Terminal:
    def __init__(self, enabled: bool = True) -> None:
        self._console = Console(
            stderr=True,
            markup=False,
            emoji=False,
            highlight=False,
            soft_wrap=True,
            quiet=not enabled,
        )
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not (enabled and self._console.is_terminal),
        )
        self._task = self._bar.add_task("Starting", total=None, detail="")
        self._last_line = time.monotonic()
        self._start: Event = {}
        self._phase: Event = {}
        self._best: tuple[int, float] | None = None
        self._finished_in_phase = self._trials = self._candidates = 0

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    @contextmanager
    def catching_up(self, config: Mapping[str, Any]) -> Iterator[None]:
        """Take in a resumed run's earlier events without printing them."""
        was_quiet, self._console.quiet = self._console.quiet, True
        yield
        self._console.quiet = was_quiet
        self._start = self._start | {"config": config}

    def __call__(self, event: Event) -> None:
        match event["event"]:
            case "count":
                done, total = event["done"], event["total"]
                self._show(event["activity"], done / total, f"{done:,} of {total:,}")
            case "start":
                self._start = event
                self._introduce(event)
            case "resume" | "rebase" if "settings" in event:
                self._introduce(self._start)
                self._say(
                    f"Going on after {self._trials:,} trials and {duration(event['elapsed'])}."
                )
            case "download":
                self._say(event["text"])
            case "note":
                self._say(f"Note: {event['text']}")
            case "phase":
                self._phase, self._finished_in_phase = event, 0
                self._say(f"{PHASES.get(event['name'], event['name'])}...")
                self._advance(event, 0.0)
            case "curve":
                done = self._finished_in_phase + event["fraction"]
                self._advance(event, done / (self._phase["count"] or 1))
            case "measurement":
                self._trials += 1
                self._finished_in_phase += event["final"]
                self._candidates += event["level"] == 0
                self._report(event)
                self._advance(event, self._search_fraction(event))

    def count_images(self, done: int, total: int) -> None:
        self({"event": "count", "activity": "Loading images", "done": done, "total": total})

    def _introduce(self, start: Event) -> None:
        if data := start.get("data"):
            height, width, colours = data["shape"]
            self._say(f"Data: {data['name']}" + f" ({DIGITS_HINT})" * (data["name"] == "digits"))
            for key, value in survey_facts(data["survey"]).items() if "survey" in data else ():
                if key != "Sizes" and value != "none":
                    self._say(f"  {key}: {value}")
            self._say(f"  {len(data['classes'])} classes: {listing(data['classes'])}")
            self._say(
                f"  {height}×{width} "
                f"{'grey' if colours == 1 else 'RGB'}; {data['train']:,} train, "
                f"{data['validation']:,} validation, {data['test']:,} test"
            )
            if start["metric"] != "accuracy":
                self._say(f"  The classes are unbalanced, so the score is {start['metric']}.")
            self._say(f"Network: {start['network']}, on {start['device']}")
        if source := start.get("source"):
            self._say(source)
        for note in start["notes"]:
            self._say(f"Note: {note}")

    def _report(self, event: Event) -> None:
        if event["error"]:
            self._say(f"  trial {event['trial']} failed: {event['error']}")
            return
        sign = -1 if self._start["config"].get("minimize") else 1
        merit = event["level"], sign * event["score"]
        is_best = self._best is None or merit > (self._best[0], sign * self._best[1])
        if is_best:
            self._best = event["level"], event["score"]
        if is_best or event["final"]:
            params = event["costs"].get("params")
            size = f", {params:,} parameters" if params else ""
            if event["final"] and "ranking_loss" in event["metrics"]:
                size += f", loss {event['metrics']['ranking_loss']:.3f}"
            stage = self._start["levels"][event["level"]]
            stage = f" ({stage})" if event["level"] and not event["final"] else ""
            self._say(f"  trial {event['trial']}{stage}: {self._score(event['score'])}{size}")

    def _search_fraction(self, event: Event) -> float:
        config = self._start["config"]
        if self._phase["count"]:
            return self._finished_in_phase / self._phase["count"]
        if "trials" in config:
            return self._candidates / config["trials"]
        return event["generation"] / (config.get("generations", float("inf")) + 1)

    def _advance(self, event: Event, within_phase: float) -> None:
        elapsed, allowed = event["elapsed"], self._start["config"].get("time")
        fraction = self._phase["share_done"] + self._phase["share"] * min(within_phase, 1)
        details: list[object] = [f"top score {self._score(self._best[1])}"] if self._best else []
        if allowed:
            fraction = min(elapsed / allowed, 1)
            details.append(Countdown(allowed - elapsed, self._start["fills_time"]))
        elif fraction > 0:
            left = (elapsed - self._start["elapsed"]) * (1 - fraction) / fraction
            details.append(f"about {duration(left)} left")
        name: str = self._phase["name"]
        self._show(PHASES.get(name, name), fraction, Joined(details))

    def _score(self, score: float) -> str:
        return score_text(score, self._start["metric"])

    def _show(self, activity: str, fraction: float, detail: object) -> None:
        self._bar.update(
            self._task, description=activity, total=1, completed=fraction, detail=detail
        )
        if self._bar.disable and time.monotonic() - self._last_line > LOG_INTERVAL:
            self._say(f"  {fraction:.0%} done, {detail}")

    def _say(self, text: str) -> None:
        self._console.print(wrapped(printable(text), hanging=4))
        self._last_line = time.monotonic()
