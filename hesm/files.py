"""Writing a file so that a kill or a full disk leaves either the old one or the new."""

import os
from pathlib import Path

from hesm.core.errors import storing


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.partial")
    with storing(path):
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
