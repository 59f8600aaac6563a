"""Which rows of a table are no finished measurement: totals, means, and trials that did not end."""

import re
import statistics
from collections.abc import Callable, Sequence

from hesm.data.rows import Row

STATE_HEADING = re.compile(r"(trial|run|job)?(state|status)")
FINISHED = re.compile(r"complete|finish|done|succe|ok$|terminated")
UNFINISHED = re.compile(
    r"fail|error|crash|kill|prun|stop|early|cancel|abort|abandon|interrupt|time(d)?out|diverge|oom"
    r"|running|wait|pending|queue|schedul|pause|inprogress|incomplete|unfinished"
)
# Headings of columns of true and false, with the value of a finished trial.
FLAGS = dict.fromkeys(("done", "finished", "complete", "completed", "success"), "true")
FLAGS |= dict.fromkeys(("failed", "pruned", "earlystopped", "stoppedearly", "crashed"), "false")
BOOLEANS = {
    "true": "true",
    "yes": "true",
    "1": "true",
    "false": "false",
    "no": "false",
    "0": "false",
}

TOTAL = re.compile(r"(.* )?(sub|grand)?totals?|gesamt|summe")
VAGUE = ("overall", "all", "")
STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    **dict.fromkeys(("sum", *VAGUE), sum),
    **dict.fromkeys(("mean", "average", "avg", "mittelwert"), statistics.fmean),
    **dict.fromkeys(("std", "stdev", "sd", "std dev"), statistics.stdev),
    **dict.fromkeys(("max", "maximum", "best"), max),
    **dict.fromkeys(("min", "minimum", "worst"), min),
    "median": statistics.median,
    "count": len,
}
ROUNDING = 0.001  # of a statistic, as a table may show it


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower().rpartition(".")[2])  # as in TrialState.FAIL


def unfinished_rows(headings: Sequence[str], rows: Sequence[Row]) -> dict[int, set[int]]:
    """For each column of states, the lines that it marks as not finished."""
    found = {}
    for column, heading in enumerate(map(_plain, headings)):
        if not (heading in FLAGS or STATE_HEADING.fullmatch(heading)):
            continue
        states = {row.line: _plain(row.cell(column)) for row in rows if row.cell(column)}
        if heading in FLAGS and BOOLEANS.keys() >= set(states.values()):
            found[column] = {line for line, x in states.items() if BOOLEANS[x] != FLAGS[heading]}
        elif any(FINISHED.match(x) or UNFINISHED.match(x) for x in states.values()):
            found[column] = {line for line, x in states.items() if UNFINISHED.match(x)}
    return found


def summary_rows(scored: Sequence[tuple[Row, float]], score_column: int) -> set[int]:
    """Their lines. A word such as `mean` may name a choice too, so more than the word must fit."""
    width = max(len(row.cells) for row, _ in scored)
    words = {row.line: _first_word(row, score_column) for row, _ in scored}
    named = {line for line, word in words.items() if word in STATISTICS or TOTAL.fullmatch(word)}
    plain = [(row, score) for row, score in scored if row.line not in named]
    if len(plain) < 2:
        return set()
    full = [at for at in range(width) if all(row.cell(at) for row, _ in plain)]
    others, last = [score for _, score in plain], plain[-1][0].line
    lines = set()
    for row, score in (each for each in scored if each[0].line in named):
        word, has_gaps = words[row.line], not all(map(row.cell, full))
        if TOTAL.fullmatch(word):
            is_summary = has_gaps or _is_near(score, sum(others))
        else:
            kinds = (sum, statistics.fmean) if word in VAGUE else (STATISTICS[word],)
            is_statistic = any(_is_near(score, kind(others)) for kind in kinds)
            # With a whole row, only a mean or a sum is too much of a coincidence.
            is_telling = STATISTICS[word] not in (max, min) and len(others) > 2
            is_summary = (has_gaps and bool(word)) or (is_statistic and (has_gaps or is_telling))
            is_summary = is_summary and row.line > last
        if is_summary:
            lines.add(row.line)
    return lines


def _first_word(row: Row, score_column: int) -> str:
    """The first cell that has text. It is empty only if the row has nothing but a score."""
    cells = [cell for at, cell in enumerate(row.cells) if cell and at != score_column]
    texts = (cell.lower().strip(" :.*") for cell in cells if re.search(r"[^\W\d_e]", cell))
    return next(texts, "0" if cells else "")


def _is_near(first: float, second: float) -> bool:
    return abs(first - second) <= ROUNDING * abs(second)
