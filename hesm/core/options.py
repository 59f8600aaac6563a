"""Typed options: one declaration serves the CLI, config files, validation and the docs."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hesm.core.errors import InputError, unknown


class Options(BaseModel):
    """Subclass this and declare each option as a pydantic field with a description."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def check(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Validate `values`, naming `owner` in any complaint."""
        for name in values:
            if name not in cls.model_fields:
                raise unknown(f"{owner} option", name, cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            if problem["type"] == "missing":
                raise InputError(
                    f"The {owner} option {problem['loc'][0]!r} needs a value."
                ) from None
            reason = problem["msg"].removeprefix("Value error, ")
            raise InputError(
                f"The {owner} option {problem['loc'][0]!r} cannot be {problem['input']!r}: "
                f"{reason[0].lower()}{reason[1:]}."
            ) from None


class Component:
    """Anything a plugin registers. It is built from its options alone."""

    Options: type[Options] = Options

    def __init__(self, **options: Any) -> None:
        self.options: Any = self.Options.check(options, type(self).__name__)
