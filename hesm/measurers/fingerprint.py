"""Tells whether a function is the one that a run began with."""

import dis
import inspect
from functools import partial
from types import CodeType
from typing import Any

from hesm.data.cache import digest

PLAIN = (bool, int, float, str, bytes, type(None))


def fingerprint(function: Any) -> str:
    """Of its code and the plain values bound to it. Its name, comments and place do not count."""
    return digest(repr(_describe(function, depth=3)))


def _describe(value: Any, depth: int) -> Any:
    if type(value) in PLAIN:
        return value
    if isinstance(value, CodeType):
        steps = (x for x in dis.get_instructions(value) if x.opname != "NOP")
        return [(x.opname, _describe(x.argval, depth)) for x in steps]
    if isinstance(value, tuple):
        return [_describe(each, depth) for each in value]
    if isinstance(value, frozenset):
        return sorted(repr(_describe(each, depth)) for each in value)
    if depth and isinstance(value, partial):
        return _describe((value.func, value.args, tuple(sorted(value.keywords.items()))), depth - 1)
    if depth and inspect.ismethod(value):
        return _describe(value.__func__, depth - 1)
    if depth and inspect.isfunction(value):
        code = value.__code__
        # A variable that it assigns to, such as a counter, is no part of what it is.
        changed = {x.argval for x in dis.get_instructions(code) if x.opname == "STORE_DEREF"}
        bound = inspect.getclosurevars(value).nonlocals
        fixed = tuple(x for name, x in bound.items() if name not in changed)
        return _describe((code, value.__defaults__, fixed), depth - 1)
    return getattr(value, "__qualname__", type(value).__qualname__)
