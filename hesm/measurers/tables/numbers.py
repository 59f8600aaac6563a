"""A column of numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Sequence

from hesm.core import InputError

MISSING = frozenset(
    ("", "-", "--", "?", "na", "n/a", "#n/a", "nan", "none", "null", "failed", "inf", "-inf")
)
_DIGITS = r"(?:[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+|\d+)"
# By decimal mark. The other mark, a space or an apostrophe may separate thousands.
STYLES = {
    mark: re.compile(
        rf"[-+]?(?:{_DIGITS.format(groups)}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?%?", re.I
    )
    for mark, groups in ((".", ", '"), (",", ". '"))
}


def read_numbers(cells: Sequence[str], column: str) -> dict[str, int | float] | str:
    """The number that each cell stands for or, if there is one, a cell that is no number.

    A column has one decimal mark. Where both would fit, it is the point.
    """
    plain = {cell: _tidy(cell) for cell in cells}
    misfits = {
        mark: [cell for cell, text in plain.items() if not style.fullmatch(text)]
        for mark, style in STYLES.items()
    }
    mark = min(STYLES, key=lambda each: len(misfits[each]))
    if misfits[mark]:
        return misfits[mark][0]
    if not any(misfits.values()) and (unclear := [cell for cell in plain if "," in cell]):
        raise InputError(
            f"In the column {column!r}, the comma in {unclear[0]!r} may mark decimals or "
            "thousands. Save the numbers with a decimal point and no separators."
        )
    if len({text.endswith("%") for text in plain.values()}) > 1:
        raise InputError(f"Only some numbers in the column {column!r} have a %. Write all alike.")
    numbers = {cell: _number(text, mark) for cell, text in plain.items()}
    return next((cell for cell, x in numbers.items() if not math.isfinite(x)), numbers)


def _tidy(cell: str) -> str:
    return " ".join(cell.split()).replace("−", "-").replace(" %", "%")


def _number(text: str, mark: str) -> int | float:
    digits = re.sub(rf"[^-+\deE{mark}]", "", text).replace(mark, ".")
    if text.endswith("%"):
        return float(digits) / 100
    return int(digits) if digits.lstrip("+-").isdigit() and len(digits) < 19 else float(digits)
