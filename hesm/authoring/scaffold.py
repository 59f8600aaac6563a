"""The files of a new plugin package."""

import re
from dataclasses import dataclass
from importlib.resources import files
from importlib.util import find_spec

from hesm.core import InputError, unknown
from hesm.core.registry import INTERFACE_VERSION, KINDS, installed

PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{self.package}"
version = "0.1.0"
description = "The {self.kind} {self.name}, for hesm"
requires-python = ">=3.14"
# Install it beside hesm, which is not listed because it does not come from PyPI.
dependencies = []

[project.entry-points.hesm]
{self.name} = "{self.module}"
"""
REGISTRATION = '''\
"""Every run of hesm imports this file, so the class is only named here."""

from hesm.core import Register, hookimpl

HESM_INTERFACE = {version}


@hookimpl
def hesm_register(register: Register) -> None:
    register("{self.kind}", "{self.name}", "{self.module}.{self.kind}:{self.class_name}")
'''
TEST = """\
import pytest

from hesm.testing import checks
from {self.module}.{self.kind} import {self.class_name}


@pytest.mark.parametrize("check", checks({self.class_name}), ids=str)
def test_contract(check):
    check()
"""


@dataclass(frozen=True)
class Scaffold:
    kind: str
    name: str

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind", self.kind, KINDS)
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", self.name):
            raise InputError(
                f"{self.name!r} cannot name a package. Start with a letter, and use only letters "
                "from a to z, digits and hyphens, as in my-idea."
            )
        if self.name in installed().names(self.kind):
            owner = installed().find(self.kind, self.name).package
            raise InputError(f"{owner} already has the {self.kind} {self.name!r}. Choose another.")
        if find_spec(self.module):
            raise InputError(f"A module {self.module} is already installed. Choose another name.")

    @property
    def package(self) -> str:
        return f"hesm-{self.name.lower().replace('_', '-')}"

    @property
    def module(self) -> str:
        return self.package.replace("-", "_")

    @property
    def class_name(self) -> str:
        words = [*re.split("[-_]", self.name), self.kind]
        return "".join(word[0].upper() + word[1:] for word in words)

    @property
    def source_file(self) -> str:
        return f"{self.module}/{self.kind}.py"

    def files(self) -> dict[str, str]:
        template = files("hesm.authoring.templates") / f"{self.kind}.py"
        return {
            "pyproject.toml": PROJECT.format(self=self),
            f"{self.module}/__init__.py": REGISTRATION.format(self=self, version=INTERFACE_VERSION),
            self.source_file: template.read_text("utf-8").replace("Example", self.class_name),
            f"tests/test_{self.module}.py": TEST.format(self=self),
        }
