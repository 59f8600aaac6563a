"""The rules for every kind of component, and for those that the loop replays."""

import copy
import tomllib
from typing import Any

import tomli_w

from hesm.core.journal import Event, select
from hesm.testing.subject import Subject, mock_search, require


def implements_its_interface(subject: Subject) -> None:
    """Subclass the interface and define all its abstract methods. Give each option a default. An
    `__init__` takes `**options` and passes them to `super().__init__`."""
    require(hasattr(subject.build(), "options"), "It has no `options`")


def declares_its_options(subject: Subject) -> None:
    """Declare each as `Field(default, description=...)`, with a name in lower case other than
    `name`, and values that a TOML file can hold."""
    options = subject.build().options
    for name, field in type(options).model_fields.items():
        require(field.description, f"The option {name!r} has no description")
        require(name == name.lower() != "name", f"--set cannot reach the option {name!r}")
    text = tomli_w.dumps(options.model_dump(mode="json", exclude_none=True))
    again = subject.load()(**tomllib.loads(text)).options
    require(again == options, f"The options {options} come back from a config file as {again}")


def can_be_copied(subject: Subject) -> None:
    """A resumed search copies its components, so open files and locks only when they are used."""
    copy.deepcopy(subject.build())


def replays_from_a_journal(subject: Subject) -> None:
    """A resumed search runs again from its start and must choose as it did. Draw only from the
    generator or seed that you are given, read no clock, and keep state in the instance."""
    whole = mock_search(subject.method())
    for third in (1, 2):
        resumed = mock_search(subject.method(), past=whole[: third * len(whole) // 3])
        is_same = _trials(resumed) == _trials(whole) and not select(resumed, "rebase")
        require(is_same, "A resumed search chose other trials than the unbroken one")


def _trials(events: list[Event]) -> list[tuple[Any, ...]]:
    return [(x["architecture"], x["level"], x["predicted"]) for x in select(events, "measurement")]


RULES = [implements_its_interface, declares_its_options, can_be_copied]
