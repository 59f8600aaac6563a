"""Results that are costly to compute and large to keep."""

from collections.abc import Callable, Hashable
from typing import Any


class Memo:
    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def recall[T](self, key: Hashable, compute: Callable[[], T], capacity: int) -> T:
        """Only the most recently used results are kept, up to the `capacity`."""
        value = self._values.pop(key) if key in self._values else compute()
        self._values = dict([*self._values.items(), (key, value)][-capacity:])
        return value
