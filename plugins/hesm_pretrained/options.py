"""The options of the space `pretrained`."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from hesm.core import Options

DEFAULT_BACKBONES = (  # all under Apache-2.0
    "mobilenetv3_small_100.lamb_in1k",
    "mobilenetv3_large_100.ra_in1k",
    "efficientnet_b0.ra_in1k",
    "vit_small_patch14_dinov2.lvd142m",
)
SIZES = (32, 48, 64, 96, 128, 160, 192, 224, 288, 352, 448)
Size = Annotated[int, Field(ge=32, le=2048)]
Sizes = Annotated[tuple[Size, ...], Field(min_length=1)]


class PretrainedOptions(Options):
    backbones: tuple[str, ...] = Field(
        DEFAULT_BACKBONES, min_length=1, description="timm names or folders, as --backbone."
    )
    sizes: Sizes | None = Field(
        None, description="Sides of the input; unless set, up to the images' own."
    )
    backbone_sizes: dict[str, Sizes] | None = Field(
        None, description="The sizes of each backbone, by name; unless set, what the time allows."
    )
    prune: bool | None = Field(
        None, description="Also skip blocks and drop channels; unless set, only under a limit."
    )
    probe_images: int | None = Field(
        None, ge=8, description="Images that a candidate is measured on; unless set, by the time."
    )
    frozen: float | None = Field(
        None, ge=0, lt=1, description="Share of a CNN's blocks not tuned; unless set, by the time."
    )
    distil: bool = Field(True, description="Under a limit, let the winner learn from a teacher.")
    teacher: Annotated[str, AfterValidator(lambda given: source_of(given))] | None = Field(
        None, description="A timm name or folder; unless set, the largest that the time allows."
    )
    teacher_size: Size | None = Field(
        None, description="The side of its input; unless set, what the time allows."
    )

    @field_validator("backbones", mode="before")
    @classmethod
    def _with_whole_paths(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            given = [given]
        sources = list(dict.fromkeys(map(source_of, given)))
        if twice := [name for name, count in Counter(map(name_of, sources)).items() if count > 1]:
            raise ValueError(f"two are called {twice[0]!r}, so rename a folder")
        return sources

    @field_validator("sizes", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, int) else given


def source_of(backbone: Any) -> str:
    """A timm name, or a folder's whole path."""
    text = str(backbone).strip()
    path, name = Path(text).expanduser(), text.removeprefix("timm/")
    return str(path.absolute()) if (text and path.is_dir()) or {os.sep, "/"} & set(name) else name


def name_of(source: str) -> str:
    return Path(source).name
