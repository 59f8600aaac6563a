"""Which rows of a table are no finished measurement: totals, means, and trials that did not end."""

import re
import statistics
from collections import Counter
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
FLAGS |= dict.fromkeys(("failed", "crashed"), "false")
BOOLEANS = {
    "true": "true",
    "yes": "true",
    "1": "true",
    "false": "false",
    "no": "false",
    "0": "false",
}

TOTAL = re.compile(r"\b(sub|grand)?totals?\b|^gesamt|^summe$")
MAY_BE_SUMS = ("sum", "overall", "all", "")
STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    **dict.fromkeys(("mean", "average", "avg", "mittelwert", *MAY_BE_SUMS), statistics.fmean),
    **dict.fromkeys(("std", "stdev", "sd", "std dev"), statistics.stdev),
    **dict.fromkeys(("max", "maximum", "best"), max),
    **dict.fromkeys(("min", "minimum", "worst"), min),
    "median": statistics.median,
    "count": len,
}


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower().rpartition(".")[2])  # as in TrialState.FAIL


def unfinished_rows(headings: Sequence[str], rows: Sequence[Row]) -> dict[int, set[int]]:
    """For each column of states, the lines that it marks as not finished."""
    found, plain = {}, list(map(_plain, headings))
    for column, heading in enumerate(plain):
        if heading == "done" and "trainingiteration" in plain:
            continue  # in Ray Tune, it is true of the trials that were stopped too
        if not (heading in FLAGS or STATE_HEADING.fullmatch(heading)):
            continue
        states = {row.line: _plain(row.cell(column)) for row in rows if row.cell(column)}
        if heading in FLAGS and BOOLEANS.keys() >= set(states.values()):
            found[column] = {line for line, x in states.items() if BOOLEANS[x] != FLAGS[heading]}
        elif any(FINISHED.match(x) or UNFINISHED.match(x) for x in states.values()):
            found[column] = {line for line, x in states.items() if UNFINISHED.match(x)}
    return found


def summary_rows(scored: Sequence[tuple[Row, float]], score_column: int) -> set[int]:
    """Their lines. A word such as `mean` may name a choice too, so the figure must fit as well."""
    words = {row.line: _first_word(row, score_column) for row, _ in scored}
    counts = Counter(words.values())
    # A word that comes again is a choice, as `max` is in a column of poolings.
    named = {x for x in counts if TOTAL.search(x) or (x in STATISTICS and counts[x] == 1)}
    plain = [(row, score) for row, score in scored if words[row.line] not in named]
    if len(plain) < 2:
        return set()
    full = [at for at in range(len(plain[0][0].cells)) if all(row.cell(at) for row, _ in plain)]
    others, lines = [score for _, score in plain], set()
    for row, score in (each for each in scored if words[each[0].line] in named):
        word, has_gaps = words[row.line], not all(map(row.cell, full))
        rounding = _rounding(row.cell(score_column))
        # A total may also count the trials that did not finish.
        is_sum = abs(score - sum(others)) <= rounding * len(others) or score > sum(others) > max(
            others
        )
        if TOTAL.search(word):
            is_summary = has_gaps or is_sum
        else:
            statistic = STATISTICS[word]
            is_telling = has_gaps or (statistic not in (max, min) and row.line > plain[-1][0].line)
            is_summary = is_telling and abs(score - statistic(others)) <= rounding
            is_summary = is_summary or (word in MAY_BE_SUMS and is_sum and (has_gaps or bool(word)))
        if is_summary:
            lines.add(row.line)
    return lines


def _first_word(row: Row, score_column: int) -> str:
    """The first cell that has text, if any."""
    cells = (cell for at, cell in enumerate(row.cells) if at != score_column)
    return next((x.lower().strip(" :.*") for x in cells if re.search(r"[^\W\d_e]", x)), "")


def _rounding(cell: str) -> float:
    """Half of the last digit that is shown, and no less than a float's own error."""
    digits = len(match[1]) if (match := re.search(r"[.,](\d+)", cell)) else 0
    return max(0.5 * 10.0 ** -(digits + 2 * cell.endswith("%")), 1e-9)
