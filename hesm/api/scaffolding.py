"""`hesm.new_plugin`."""

from dataclasses import dataclass

from hesm.api.folder import NewFolder, PathLike, write_output
from hesm.authoring.scaffold import Scaffold


@dataclass(frozen=True)
class NewPlugin:
    package: str
    folder: str
    source: str  # the file to edit


def new_plugin(kind: str, name: str, folder: PathLike | None = None) -> NewPlugin:
    """Write an installable package with a working component and its test, in a new folder."""
    scaffold = Scaffold(kind.lower(), name)
    root = NewFolder(folder or scaffold.package).claim(name, "pyproject.toml")
    for path, text in scaffold.files().items():
        write_output(root / path, text.encode())
    return NewPlugin(scaffold.package, str(root), str(root / scaffold.source_file))
