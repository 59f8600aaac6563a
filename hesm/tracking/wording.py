"""Numbers and users' text, as they are shown."""

import re


def printable(text: str) -> str:
    """With control characters spelt out, so that a file name cannot command the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda x: ascii(x[0])[1:-1], text)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{1 if seconds < 10 else 0}f} s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def score_text(score: float, metric: str) -> str:
    return f"{score:.2%}" if metric.endswith("accuracy") else f"{score:.6g}"
