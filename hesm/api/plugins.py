"""`hesm.new_plugin`."""

from dataclasses import dataclass

from hesm.authoring.scaffold import Scaffold
from hesm.core.files import PathLike
from hesm.runs.folder import NewFolder, write_output


@dataclass(frozen=True)
class NewPlugin:
    package: str
    folder: str
    source: str  # the file to edit


def new_plugin(kind: str, name: str, folder: PathLike | None = None) -> NewPlugin:
    """Write an installable package with a working component and its test.

    Args:
        kind: "space", "supernet", "surrogate", "evaluator" or "optimizer".
        name: The name by which runs will choose the component.
        folder: The new folder. By default, `hesm-NAME`.

    Returns:
        The `package`'s name, its `folder`, and the `source` file to edit.
    """
    scaffold = Scaffold(kind.lower(), name)
    root = NewFolder(folder or scaffold.package).claim(name, "pyproject.toml")
    for path, text in scaffold.files().items():
        write_output(root / path, text.encode())
    return NewPlugin(scaffold.package, str(root), str(root / scaffold.source_file))
