"""The installed components, with the options that they declare."""

from dataclasses import dataclass
from typing import Any, Self

from pydantic_core import to_jsonable_python

from hesm.core import InputError, Options
from hesm.core.registry import ALL_KINDS, KINDS, Entry, installed

BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
BOUNDS |= {"ge": "≥", "gt": ">"}  # as pydantic leaves them after a validator


@dataclass(frozen=True)
class Option:
    name: str
    values: str
    default: Any
    description: str

    @classmethod
    def all_of(cls, options: type[Options]) -> list[Self]:
        schema = options.model_json_schema()
        return [
            cls(
                name,
                _values(schema["properties"].get(name, {}), schema.get("$defs", {})),
                to_jsonable_python(
                    None if field.is_required() else field.get_default(call_default_factory=True)
                ),
                field.description or "",
            )
            for name, field in options.model_fields.items()
        ]


@dataclass(frozen=True)
class Plugin:
    kind: str
    name: str
    target: str
    package: str
    version: str
    summary: str
    options: list[Option]


@dataclass(frozen=True)
class Listing:
    plugins: list[Plugin]
    problems: list[str]


def list_plugins(name: str | None = None) -> Listing:
    """Describe the installed components.

    Args:
        name: A component's or a package's name, to list only those. By default, all are listed.

    Returns:
        The `plugins` with their options, and the `problems` of any that cannot be used.
    """
    registry = installed()
    entries = registry.select(name) if name else registry.entries
    listing = Listing([], registry.problems)
    for entry in sorted(entries, key=lambda each: (ALL_KINDS.index(each.kind), each.name)):
        try:
            listing.plugins.append(_describe(entry))
        except InputError as error:
            listing.problems.append(str(error))
    return listing


def _describe(entry: Entry) -> Plugin:
    component = entry.load()
    summary = " ".join((component.__doc__ or "").split("\n\n")[0].split())
    try:
        options = Option.all_of(component.Options) if entry.kind in KINDS else []
    except Exception as error:
        raise InputError(f"{entry} has options that cannot be read: {error}.") from error
    return Plugin(**vars(entry), summary=summary, options=options)


def _values(schema: dict[str, Any], definitions: dict[str, Any]) -> str:
    """What a JSON schema allows, in a few words."""
    if "$ref" in schema:
        return _values(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return " or ".join(
            _values(x, definitions) for x in schema["anyOf"] if x.get("type") != "null"
        )
    if "enum" in schema:
        return ", ".join(map(str, schema["enum"]))
    bounds = ", ".join(f"{sign} {schema[key]:g}" for key, sign in BOUNDS.items() if key in schema)
    return f"{schema.get('type', '')} {bounds}".strip()
