"""Tells whether a function is the one that a run began with."""

import dis
import inspect
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType
from typing import Any

from hesm.data.cache import digest

PLAIN = (bool, int, float, str, bytes, slice, range, type(None))
DEPTH = 3  # of the functions that it calls, or is wrapped around


def fingerprint(function: Any) -> str:
    """Of its code, the plain values that it uses, and the functions of its module that it calls.

    Names, comments and lists that it may write to do not count.
    """
    return digest(repr(_describe_callable(function, DEPTH)))


def name_of(function: Any) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _describe_callable(function: Any, depth: int) -> Any:
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        given = [*function.args, *sorted(function.keywords.items())]
        return _describe_callable(function.func, depth), _describe(given, depth, is_given=True)
    if inspect.isfunction(function):
        return _describe_function(function, depth - 1)
    if inspect.isfunction(method := getattr(function, "__func__", type(function).__call__)):
        return _describe_function(method, depth - 1)
    return getattr(function, "__qualname__", type(function).__qualname__)


def _describe_function(function: FunctionType, depth: int) -> Any:
    code, used = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # it has no value yet
            used[name] = cell.cell_contents
    steps = list(dis.get_instructions(code))
    for name in (x.argval for x in steps if x.opname == "LOAD_GLOBAL"):
        value = function.__globals__.get(name)
        if getattr(value, "__module__", function.__module__) == function.__module__:
            used[name] = value
    for step in steps:  # a variable that it assigns to, such as a counter, is no part of it
        if step.opname in ("STORE_DEREF", "STORE_GLOBAL"):
            used.pop(step.argval, None)
    defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
    return _describe((code, defaults, tuple(used.values())), depth)


def _describe(value: Any, depth: int, is_given: bool = False) -> Any:
    """Lists and dicts count only if they were `given` as arguments."""
    if type(value) in PLAIN or isinstance(value, PurePath):
        return value
    if isinstance(value, CodeType):
        steps = (x for x in dis.get_instructions(value) if x.opname != "NOP")
        return [(x.opname, _describe(x.argval, depth)) for x in steps]
    if isinstance(value, frozenset):
        return sorted(repr(_describe(each, depth)) for each in value)
    if isinstance(value, tuple) or (is_given and type(value) in (list, dict)):
        items = value.items() if isinstance(value, dict) else value
        return [_describe(each, depth, is_given) for each in items]
    if depth > 0 and (inspect.isfunction(value) or isinstance(value, partial)):
        return _describe_callable(value, depth)
    return type(value).__qualname__
