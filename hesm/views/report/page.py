"""One run's report: its sections, and the page that holds them."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import jinja2
import tomli_w
from matplotlib.figure import Figure
from PIL import Image

from hesm.core import InputError
from hesm.runs.config import combine
from hesm.runs.result import Result, result_so_far
from hesm.runs.stored import CONFIG_FILE, SAMPLES_FILE, StoredRun
from hesm.views.canvas import render
from hesm.views.facts import facts, trust_in_words
from hesm.views.report import charts
from hesm.views.report.graphs import draw_graph
from hesm.views.report.influence import Influence, influences
from hesm.views.sheet import sheet_figure
from hesm.views.survey import count_rows, survey_facts
from hesm.views.wording import duration, printable

WIDE = 6.5  # inches, past which a figure has a row of its own


@dataclass(frozen=True)
class Panel:
    name: str  # of its file
    title: str
    caption: str
    figure: Figure

    @property
    def is_wide(self) -> bool:
        return self.figure.get_figwidth() > WIDE

    @property
    def svg(self) -> str:
        text = render(self.figure, "svg").decode()
        return text[text.index("<svg") :]


class Page:
    def __init__(self, run: StoredRun) -> None:
        self._run = run
        self._result = result_so_far(run)
        self._notes = list(self._result.notes if self._result else run.start["notes"])
        self.graphs: list[Panel] = []
        self._influences: list[Influence] = []
        try:
            space = combine({"space": run.config["space"]}).build("space")
            self.graphs, self._influences = list(self._graphs(space)), self._weigh_choices(space)
        except InputError as error:
            self._notes.append(
                f"Graphs and choices are left out, since the space is gone or has changed. {error}"
            )
        self.samples = list(self._samples())
        self.charts = [Panel(*each) for each in self._charts() if each[-1]]

    def html(self, with_samples: bool = True) -> str:
        run, result = self._run, self._result
        survey = run.start.get("data", {}).get("survey")
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("hesm.views.report", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=lambda value: printable(value) if type(value) is str else value,
            trim_blocks=True,
        )
        return environment.get_template("page.html").render(
            name=run.folder.resolve().name,
            run=run,
            result=result,
            facts=self._setting() | (facts(result) if result else {}),
            trust_in_words=trust_in_words(result.trust) if result and result.trust else [],
            notes=self._notes,
            survey=survey and survey_facts(survey),
            counts=survey and count_rows(survey),
            samples=self.samples if with_samples else [],
            graphs=self.graphs,
            charts=self.charts,
            duration=duration,
            command=self._command(),
            config=tomli_w.dumps(run.config),
            version=version("hesm"),
        )

    def _setting(self) -> dict[str, str]:
        config, start = self._run.config, self._run.start
        rows = {"Scores from": self._run.source + " (lower is better)" * (self._run.sign < 0)}
        if data := start.get("data"):
            rows["Scores from"] += (
                f": {len(data['classes']):,} classes; {data['train']:,} training, "
                f"{data['validation']:,} validation and {data['test']:,} test images"
            )
            network = next(x["network"] for x in reversed(self._run.events) if "network" in x)
            rows["Network"] = f"{network}, on {start['device']}"
        kinds = [x for x in ("space", "surrogate", "evaluator", "optimizer") if x in config]
        return rows | {"Method": ", ".join(f"{x} {config[x]['name']}" for x in kinds)}

    def _samples(self) -> Iterator[Panel]:
        with suppress(OSError), Image.open(self._run.folder / SAMPLES_FILE) as mosaic:
            figure = sheet_figure(mosaic, self._run.start["data"]["classes"])
            yield Panel("samples", "Training images", "As they were decoded for this run.", figure)

    def _graphs(self, space: Any) -> Iterator[Panel]:
        text = self._result.best.text if self._result else self._run.start.get("architecture")
        for name, graph in space.graphs(space.parse(text)).items() if text else ():
            if figure := draw_graph(graph):
                yield Panel(re.sub(r"\W+", "-", name), name.capitalize(), "", figure)

    def _weigh_choices(self, space: Any) -> list[Influence]:
        candidates = [each for _, each in self._run.timeline() if not each["level"]]
        choices = [space.choices(space.parse(each["architecture"])) for each in candidates]
        return influences(choices, [self._run.sign * each["score"] for each in candidates])

    def _charts(self) -> Iterator[tuple[Any, ...]]:
        run, result = self._run, self._result
        stages = " Scores compare only within a stage." * (len(run.start["levels"]) > 1)
        yield (
            "progress",
            "Best score against time",
            f"Each point is a measurement, and a triangle one that is off the chart.{stages}",
            charts.progress(run),
        )
        if result:
            yield from self._search_charts(result)
        yield "time", "Where the time went", "By the wall clock.", charts.time_spent(run)
        yield (
            "confusion",
            "Confusion matrix",
            "Of the test images, which had no part in any choice.",
            charts.confusion_matrix(run),
        )
        yield (
            "curves",
            "Training curves",
            "Means over augmented batches. Trainings in worker processes leave no curve.",
            charts.training_curves(run),
        )

    def _search_charts(self, result: Result) -> Iterator[tuple[Any, ...]]:
        run, tau = self._run, result.surrogate_tau
        yield (
            "predictions",
            "Predicted against measured",
            "What the surrogate said of each pick before it was measured."
            + ("" if tau is None else f" Kendall τ = {tau:.2f}; picks are alike, so τ runs low."),
            charts.predicted_against_measured(run),
        )
        yield (
            "pareto",
            "Score against size",
            "On the front, no smaller candidate scores as well.",
            charts.pareto_front(run, result),
        )
        yield (
            "choices",
            "The choices that mattered most",
            "What each explains alone, beyond chance, among the candidates. A search picks good "
            "values together, so they share credit.",
            charts.influential_choices(self._influences),
        )

    def _command(self) -> str:
        start, config = self._run.start, str(self._run.folder / CONFIG_FILE)
        is_training = self._run.is_training
        if objects := self._run.objects:
            first = f"{start['architecture']!r}, " if is_training else ""
            names = dict.fromkeys(
                [*objects, *["choices"] * bool({"objective", "model"} & set(objects))]
            )
            arguments = f"{first}config={config!r}, " + ", ".join(f"{x}=..." for x in names)
            return f"hesm.{'train' if is_training else 'search'}({arguments})"
        source = str(self._run.folder) if self._run.is_finished else start.get("architecture", "")
        return shlex.join(
            ["hesm", *(["train", source] if is_training else ["run"]), "--config", config]
        )
