"""Opening the trained model in a run folder."""

import json
from pathlib import Path

from hesm.core import InputError
from hesm.core.files import PathLike, read_text
from hesm.data import PixelRule, Shape
from hesm.models.card import CARD_FILE, CARD_FORMAT, Card
from hesm.models.model import Model
from hesm.runs.migrations import migrate_card


def open_model(folder: PathLike) -> Model:
    path = Path(folder, CARD_FILE).expanduser()
    if not path.is_file():
        raise InputError(
            f"There is no trained model in {folder}. Give the folder of a finished "
            "`hesm run` on images, or of `hesm train`."
        )
    text = read_text(path)
    try:
        fields = migrate_card(json.loads(text))
        if fields.get("format", CARD_FORMAT) <= CARD_FORMAT:
            fields |= {name: Shape(*fields[name]) for name in ("shape", "native")}
            fields["pixel_rule"] = PixelRule(**fields["pixel_rule"])
            return Model(path.parent, Card(**fields))
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path} is damaged: {error}.") from None
    raise InputError(f"{path} was written by a newer hesm. Upgrade to open it.")
