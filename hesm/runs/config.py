"""Combines defaults, a preset, a config file and overrides, each above the one before."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from hesm.core import InputError, unknown
from hesm.core.files import read_text
from hesm.core.options import Component
from hesm.core.registry import KINDS, installed
from hesm.nn import Recipe
from hesm.runs.migrations import migrate_options
from hesm.runs.settings import Settings

type Layer = Mapping[str, Any]

DEFAULT_NAMES = {
    "space": "darts",
    "surrogate": "gp",
    "evaluator": "hierarchical",
    "optimizer": "roulette",
}
AUTO = "auto"  # in place of a space's name
PATHS = ("data", "table")
SECTIONS = ("network", "training", "plan")


@dataclass(frozen=True)
class Config:
    """A run's settings. Those that a plugin declares are checked only when it is loaded."""

    settings: Settings
    training: Recipe
    layers: tuple[Layer, ...]

    def section(self, name: str) -> dict[str, Any]:
        return _merge(self.layers, name)

    def choice(self, kind: str, default: str | None = None) -> tuple[str, dict[str, Any]]:
        """The name of the component of this kind, and the options given for it."""
        name = default or DEFAULT_NAMES[kind]
        options: dict[str, Any] = {}
        for layer in self.layers:
            section = dict(layer.get(kind, {}))
            chosen = str(section.pop("name", name))
            if chosen != name and options:
                # What a lower layer set for another component carries over where it applies.
                is_auto = (kind, chosen) == ("space", AUTO)
                declared = () if is_auto else installed().load(kind, chosen).Options.model_fields
                options = {key: value for key, value in options.items() if key in declared}
            name, options = chosen, options | migrate_options(chosen, section)
        return name, options

    def with_space(self, name: str, options: Layer) -> Self:
        """In place of all that the layers say about the space."""
        layers = ({x: each[x] for x in each if x != "space"} for each in self.layers)
        return replace(self, layers=(*layers, {"space": {"name": name, **options}}))

    def build(self, kind: str, default: str | None = None, **fixed: Any) -> Component:
        name, options = self.choice(kind, default)
        options |= fixed
        component_class = installed().load(kind, name)
        component_class.Options.check(options, f"{name} {kind}")
        return component_class(**options)


def combine(*layers: Layer) -> Config:
    nested = tuple(map(_nest, layers))
    settings = Settings.check(_merge(nested, ""), "run")
    return Config(settings, Recipe.check(_merge(nested, "training"), "training"), nested)


def _merge(layers: Iterable[Layer], section: str) -> dict[str, Any]:
    return {key: value for layer in layers for key, value in layer.get(section, {}).items()}


def _nest(layer: Layer) -> dict[str, dict[str, Any]]:
    """By section, with the top level under "". `surrogate = "rf"` is short for its name."""
    nested: dict[str, dict[str, Any]] = {}
    for key, value in _flatten(layer):
        head, _, option = key.lower().replace("-", "_").partition(".")
        if head in Settings.model_fields and not option:
            head, option = "", head
        elif head not in (*KINDS, *SECTIONS):
            raise unknown("setting", head, [*Settings.model_fields, *KINDS, *SECTIONS])
        elif head in SECTIONS and not option:
            raise InputError(f"{head!r} is a section. Set one of its options, as {head}.NAME.")
        if value is not None:
            nested.setdefault(head, {})[option or "name"] = value
    return nested


def _flatten(layer: Layer) -> Iterable[tuple[str, Any]]:
    for key, value in layer.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{option}", each) for option, each in value.items())
        else:
            yield key, os.fspath(value) if isinstance(value, os.PathLike) else value


def flat_config(config: Layer) -> dict[str, Any]:
    """`surrogate` for the surrogate's name, `surrogate.trees` for its option."""
    return {key.removesuffix(".name"): value for key, value in _flatten(config)}


def preset_layer(name: str | None, presets: Mapping[str, Layer]) -> Layer:
    if name is not None and name not in presets:
        raise unknown("preset", name, presets)
    return {} if name is None else presets[name]


def file_layer(path: Path) -> Layer:
    """A config file, whose relative paths count from the file's own folder."""
    try:
        layer = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Text needs quotes, as in time = "30m", and a '
            "Windows path needs single quotes."
        ) from None
    for key, value in layer.items():
        if (
            key.lower() in PATHS
            and isinstance(value, str)
            and value
            and (path.parent / value).exists()
        ):
            layer[key] = str(path.parent / value)
    return layer


def parse_assignments(assignments: Iterable[str]) -> Layer:
    """`surrogate.trees=200` and the like. A value that is not TOML is text."""
    layer = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        if not (key and equals and text):
            raise InputError(f"Cannot set {assignment!r}. Write it like surrogate.trees=200.")
        try:
            layer[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            layer[key] = text
    return layer
