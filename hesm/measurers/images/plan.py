"""The `plan` section of the settings, with which users overrule the schedule."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field, create_model

from hesm.core import InputError, Options
from hesm.nn import Stage


class PlanOptions(Options):
    supernet_epochs: float | None = Field(
        None, ge=0, description="Pre-training of the supernet. With 0, candidates start fresh."
    )
    candidate_epochs: float | None = Field(None, ge=0, description="Training of each candidate.")
    semifinalist_epochs: float | None = Field(
        None, ge=0, description="Longer training, which the best candidates earn."
    )
    finalist_epochs: float | None = Field(None, ge=0, description="Training of each finalist.")
    winner_epochs: float | None = Field(None, ge=0, description="Further training of the winner.")
    finalists: int | None = Field(None, ge=1, description="How many leaders meet in the final.")
    patience: int | None = Field(
        None, ge=1, description="Stop a candidate after this many epochs without a better score."
    )
    rank_by: Literal["loss", "score"] = Field(
        "loss", description="What orders short trainings: training loss, or validation score."
    )
    warm_start: bool = Field(
        True, description="Semifinalists and finalists go on from their own earlier weights."
    )

    def check_applies_to(self, stages: Sequence[Stage]) -> None:
        """For stages that have their own `measure` functions, and so ignore most of these."""
        used = {"finalists", "warm_start", *(f"{each.name}_epochs" for each in stages)}
        for name, value in self.model_dump(exclude_defaults=True, exclude=used).items():
            if value:
                raise InputError(f"plan.{name} has no effect in this space. Leave it out.")


def plan_options(stages: Sequence[Stage]) -> type[PlanOptions]:
    """With an option for the epochs of each stage that a space has added."""
    fields: dict[str, Any] = {
        f"{stage.name}_epochs": (float | None, Field(None, ge=0)) for stage in stages
    }
    return create_model("PlanOptions", __base__=PlanOptions, **fields)
