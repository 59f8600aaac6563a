"""AutoGluon on DATA for SECONDS with SEED. `photos.py` runs it, in AutoGluon's own environment.

It prints its balanced test accuracy.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas
from autogluon.multimodal import MultiModalPredictor
from sklearn.metrics import balanced_accuracy_score


def table(folder):
    paths = sorted(folder.absolute().glob("*/*"))
    return pandas.DataFrame({"image": map(str, paths), "label": (x.parent.name for x in paths)})


if __name__ == "__main__":
    data, seconds, seed = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    train, test = table(data / "train"), table(data / "test")
    with tempfile.TemporaryDirectory() as folder:
        predictor = MultiModalPredictor(label="label", presets="medium_quality", path=folder)
        guesses = predictor.fit(train, time_limit=seconds, seed=seed).predict(test[["image"]])
    print(json.dumps({"accuracy": balanced_accuracy_score(test["label"], guesses)}))
