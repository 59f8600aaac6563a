"""The charts of one run. Each is None if the run has nothing to put in it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from hesm.core.journal import select
from hesm.runs.result import Result
from hesm.runs.stored import StoredRun
from hesm.views.canvas import label, new_figure, score_axis
from hesm.views.report.influence import Influence
from hesm.views.wording import duration, time_unit

MAX_VECTOR_POINTS = 2000  # more are drawn as one picture, so that the file stays small
MAX_CLASSES, MAX_NUMBERED_CLASSES = 30, 12
MAX_CHOICES = 8
LEGEND_ABOVE: dict[str, Any] = {"loc": "outside upper right", "ncols": 4, "columnspacing": 1}
HUGE = 1e100  # an axis that went further would overflow
FAR_OUT = 6  # interquartile ranges


def training_curves(run: StoredRun) -> Figure | None:
    """The paper's Fig. 6."""
    curves, phase = defaultdict(list), ""
    for event in run.events:
        if event["event"] == "phase":
            phase = event["name"]
        elif event["event"] == "curve":
            is_alone = event["trial"] is None or run.is_training
            curves[phase if is_alone else f"{phase}, trial {event['trial']}"].append(event)
    if not curves:
        return None
    figure, (left, right) = new_figure(width=10.4, panels=2)
    for name, points in curves.items():
        epochs = [each["step"] * each["batch_size"] / run.start["data"]["train"] for each in points]
        left.plot(epochs, [each["accuracy"] for each in points], ".-", label=name)
        right.plot(epochs, [each["loss"] for each in points], ".-")
    score_axis(left.yaxis, "accuracy", "training {}")
    left.set(xlabel="epochs")
    right.set(xlabel="epochs", ylabel="training loss")
    figure.legend(**LEGEND_ABOVE)
    return figure


def progress(run: StoredRun) -> Figure | None:
    timed = run.timeline()
    if len(timed) < 2:
        return None
    figure, panel = new_figure()
    scale, unit = time_unit(timed[-1][0])
    bounds = _bounds([each["score"] for _, each in timed if not each["level"]])
    for level, stage in enumerate(run.start["levels"]):
        points = [(when / scale, each["score"]) for when, each in timed if each["level"] == level]
        if points:
            times, scores = np.array(points).T
            best = run.sign * np.maximum.accumulate(run.sign * scores)
            limits = (-np.inf, np.inf) if level else bounds
            panel.step(times, best.clip(*limits), f"C{level}", where="post")
            _scatter(panel, times, scores, limits, color=f"C{level}", label=stage)
    panel.set_xlabel(f"{'recorded training ' * run.is_simulated}time ({unit})")
    panel.set_xlim(left=0)
    score_axis(panel.yaxis, run.start["metric"])
    if len(run.start["levels"]) > 1:
        figure.legend(**LEGEND_ABOVE)
    return figure


def predicted_against_measured(run: StoredRun) -> Figure | None:
    pairs = [(x["predicted"], x["score"]) for _, x in run.timeline() if x["predicted"] is not None]
    if not pairs:
        return None
    figure, panel = new_figure()
    predicted, measured = np.array(pairs).T
    bounds = _bounds([*predicted, *measured])
    _scatter(panel, predicted.clip(*bounds), measured, bounds, color="C0")
    middle = float(np.median(measured.clip(*bounds)))
    panel.axline((middle, middle), slope=1, color="#999", lw=0.8, zorder=0)
    score_axis(panel.xaxis, run.start["metric"], "predicted {}")
    score_axis(panel.yaxis, run.start["metric"], "measured {}")
    panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return figure


def pareto_front(run: StoredRun, result: Result) -> Figure | None:
    sized = [x for _, x in run.timeline() if not x["level"] and "params" in x["costs"]]
    if len(sized) < 2:
        return None
    figure, panel = new_figure()
    params, scores = np.array([(each["costs"]["params"], each["score"]) for each in sized]).T
    bounds = _bounds(scores)
    _scatter(panel, params, scores, bounds, color="C0", label="candidate")
    sizes, best = np.array([(each.params, each.score) for each in result.pareto]).T
    panel.step(sizes, best.clip(*bounds), "C1.-", where="post", label="front")
    for each in sized:
        if each["architecture"] == result.best.text:
            point = each["costs"]["params"], np.clip(each["score"], *bounds)
            panel.plot(*point, "k*", markersize=11, label="winner" if run.is_finished else "leader")
    panel.set_xlabel("parameters")
    panel.xaxis.set_major_formatter(EngFormatter(sep=""))
    score_axis(panel.yaxis, run.start["metric"])
    figure.legend(**LEGEND_ABOVE)
    return figure


def phase_seconds(run: StoredRun) -> dict[str, float]:
    """The run's wall time by phase, with the surrogate's taken out of the search's."""
    starts = [("loading", 0.0), *((x["name"], x["elapsed"]) for x in select(run.events, "phase"))]
    end = select(run.events, "end")[-1] if run.is_finished else run.events[-1]
    seconds: dict[str, float] = defaultdict(float)
    for (name, start), (_, stop) in pairwise([*starts, ("", end["elapsed"])]):
        seconds[name] += stop - start
        if name == "search":
            seconds["surrogate"] = 0.0
    if "search" in seconds:
        seconds["surrogate"] = sum(x["surrogate_seconds"] for x in select(run.events, "generation"))
        seconds["search"] = max(seconds["search"] - seconds["surrogate"], 0.0)
    return seconds


def time_spent(run: StoredRun) -> Figure:
    seconds = phase_seconds(run)
    total = sum(seconds.values()) or 1.0
    texts = [f"{duration(each)}, {each / total:.0%}" for each in seconds.values()]
    figure, panel = _bars(list(seconds), list(seconds.values()), texts)
    panel.xaxis.set_visible(False)
    panel.spines["bottom"].set_visible(False)
    return figure


def influential_choices(found: Sequence[Influence]) -> Figure | None:
    if not found:
        return None
    names, shares, values = zip(*found[:MAX_CHOICES], strict=True)
    figure, panel = _bars(names, shares, [f"best: {label(each, 16)}" for each in values])
    panel.set_xlabel("share of the ranks' variance")
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    return figure


def confusion_matrix(run: StoredRun) -> Figure | None:
    triples = select(run.events, "end")[-1].get("confusion") if run.is_finished else None
    if not triples:
        return None
    classes = run.start["data"]["classes"]
    totals, mistakes = Counter[int](), Counter[int]()
    for truth, guess, count in triples:
        totals[truth] += count
        mistakes.update(dict.fromkeys((truth, guess), count * (truth != guess)))
    shown = sorted(sorted(range(len(classes)), key=lambda x: -mistakes[x])[:MAX_CLASSES])
    counts = np.zeros((len(shown), len(shown)), int)
    for truth, guess, count in triples:
        if truth in shown and guess in shown:
            counts[shown.index(truth), shown.index(guess)] = count
    shares = counts / np.array([totals[each] or 1 for each in shown])[:, None]

    names = [label(classes[each], 20) for each in shown]
    side = 2.6 + 0.22 * len(shown) + 0.07 * max(map(len, names))
    figure, panel = new_figure(side + 0.8, side)
    mesh = panel.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    figure.colorbar(mesh, format=PercentFormatter(1), shrink=0.7, label="of the true class")
    ticks = np.arange(len(shown)) + 0.5
    panel.set_xticks(ticks, names, rotation=45, ha="right", rotation_mode="anchor")
    panel.set_yticks(ticks, names)
    panel.set(xlabel="predicted class", ylabel="true class", ylim=(len(shown), 0))
    if len(shown) < len(classes):
        panel.set_title(f"The {len(shown)} most confused of {len(classes):,} classes")
    if len(shown) <= MAX_NUMBERED_CLASSES:
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            place = ticks[column], ticks[row]
            panel.text(*place, counts[row, column], color=colour, ha="center", va="center", size=8)
    return figure


def _bars(
    names: Sequence[str], lengths: Sequence[float], texts: Sequence[str]
) -> tuple[Figure, Any]:
    figure, panel = new_figure(height=0.8 + 0.33 * len(names))
    rows = range(len(names))
    panel.bar_label(panel.barh(rows, lengths), texts, padding=4, size=9)
    panel.set_yticks(rows, [label(each, 28) for each in names])
    panel.invert_yaxis()
    return figure, panel


def _bounds(scores: Any) -> tuple[float, float]:
    """One network that learned nothing must not flatten the differences between the rest."""
    low, high = np.quantile(np.clip(scores, -HUGE, HUGE), [0.25, 0.75])
    reach = FAR_OUT * (high - low) or np.inf
    return max(low - reach, -HUGE), min(high + reach, HUGE)


def _scatter(panel: Any, x: Any, y: Any, bounds: tuple[float, float], **look: Any) -> None:
    """Points beyond the bounds are drawn on them, as triangles that point outward."""
    look |= {"s": 16, "alpha": 0.6, "linewidths": 0, "rasterized": len(x) > MAX_VECTOR_POINTS}
    inside = y.clip(*bounds)
    for marker, which in (("o", y == inside), ("v", y < inside), ("^", y > inside)):
        panel.scatter(x[which], inside[which], marker=marker, **look)
        look.pop("label", None)
