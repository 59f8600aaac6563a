"""What the user says about how their files are to be read."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass

from hesm.core import InputError
from hesm.data.pixels import RULES

NO_GROUPS = "none"


@dataclass(frozen=True)
class Selection:
    """The settings of the same names. See docs/data.md."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    labels: str | None = None
    group: str | None = None
    rules: int = RULES

    @property
    def needs_files(self) -> bool:
        has_group = self.group not in (None, NO_GROUPS)
        return bool(self.include or self.exclude or self.labels or has_group)

    def passed_over(self, *kinds: Sequence[str]) -> set[str]:
        """`include` narrows only those `kinds` of file, such as images or lists, that it names."""
        passed: set[str] = set()
        included = _matching("--include", self.include, kinds)
        for names in kinds:
            if not included.isdisjoint(names):
                passed |= set(names) - included
        return passed | _matching("--exclude", self.exclude, kinds)


def _matching(flag: str, globs: Sequence[str], kinds: Sequence[Sequence[str]]) -> set[str]:
    """A glob names a file or a folder, at any depth and in any letter case."""
    found: set[str] = set()
    for glob in globs:
        plain = glob.replace("\\", "/").removeprefix("./").removeprefix("**/").strip("/")
        forms = (f"{start}{plain}{end}" for start in ("", "*/") for end in ("", "/*"))
        pattern = re.compile("|".join(map(fnmatch.translate, forms)), re.IGNORECASE)
        if not (matches := {x for names in kinds for x in names if pattern.match(x)}):
            raise InputError(
                f"{flag} {glob!r} matches no file. Paths count from the data's own folder, as in "
                f"{next((names[0] for names in kinds if names), 'cats/1.jpg')!r}."
            )
        found |= matches
    return found
