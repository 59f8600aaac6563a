"""Values as people type them: 30m, 1h30m, 2ms, 500k, 1.5M, A,B."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

SECONDS = {
    **dict.fromkeys(("us", "µs", "μs"), 1e-6),
    "ms": 1e-3,
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
MULTIPLES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d{1,2})?"


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = "".join(value.lower().split())
    terms = re.findall(rf"({NUMBER})([^\d.]+)", text)
    if "".join(map("".join, terms)) != text or any(unit not in SECONDS for _, unit in terms):
        raise ValueError("give a number with a unit, such as 2ms, 90s, 30m or 1h30m")
    return sum(float(number) * SECONDS[unit] for number, unit in terms)


def _count(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = "".join(value.lower().replace("_", "").split())
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    match = re.fullmatch(rf"({NUMBER})([kmgb]?)", text)
    if not match:
        raise ValueError("give a number such as 500000, 500k or 1.5M")
    return round(float(match[1]) * MULTIPLES[match[2]])


def _names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def _globs(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Globs = Annotated[list[str], BeforeValidator(_globs)]
Names = Annotated[list[str], BeforeValidator(_names), Field(min_length=1)]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Count = Annotated[int, BeforeValidator(_count), Field(ge=1)]
