"""The options of the space `convnet`."""

from typing import Annotated, Any

from pydantic import Field, field_validator

from hesm.core import InputError, Options
from hesm_convnet.architecture import parse_convnet


class ConvnetOptions(Options):
    start: str | None = Field(
        None, description="The first candidate; unless set, one that suits the time and limits."
    )
    sizes: tuple[Annotated[int, Field(ge=1, le=2048)], ...] | None = Field(
        None, min_length=1, description="Sides of the input; unless set, near that of `start`."
    )
    epochs: float | None = Field(
        None, gt=0, description="The winner's expected length, which sets the recipe."
    )

    @field_validator("start")
    @classmethod
    def _as_printed(cls, text: str | None) -> str | None:
        try:
            return None if text is None else str(parse_convnet(text))
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from error

    @field_validator("sizes", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, int) else given
