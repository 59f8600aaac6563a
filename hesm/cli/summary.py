"""What a finished run tells the user."""

import shlex
from pathlib import Path

from hesm.runs.result import Result
from hesm.views.facts import facts, trust_in_words
from hesm.views.wording import wrapped


def summary(result: Result) -> str:
    best, folder = result.best, shlex.quote(result.folder)
    rows = facts(result) | {"Run folder": result.folder}
    width = max(map(len, rows)) + 2

    steps = [f"hesm report {folder}"]
    if result.image_size:
        steps += [
            f"hesm predict {folder} IMAGE",
            f"hesm export {folder} --output model.onnx",
            f"hesm train {folder} --epochs 100",
        ]
    if result.mlflow:
        uri = result.mlflow["tracking_uri"]
        is_default = uri == f"sqlite:///{Path.cwd() / 'mlflow.db'}"
        is_server = uri.startswith("http")
        command = "mlflow ui" + ("" if is_default else f" --backend-store-uri {shlex.quote(uri)}")
        steps.append(f"open {uri}" if is_server else command)
    doubt = " ".join(trust_in_words(result.trust)) if result.trust else ""
    return "\n".join(
        [
            "",
            best.text,
            "",
            *(f"{name:<{width}}{value}" for name, value in rows.items()),
            *["", wrapped(doubt)] * bool(doubt),
            "",
            "Next:",
            *(f"  {step}" for step in steps),
        ]
    )
