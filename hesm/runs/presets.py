"""Named sets of settings. docs/method.md says which values are the paper's and which are ours."""

from typing import Any

_DARTS_RECIPE = {
    "optimizer": "sgd",
    "learning_rate": 0.025,
    "schedule": "cosine",
    "weight_decay": 3e-4,
    "batch_size": 96,
    "label_smoothing": 0.0,
    "shift": 0.125,
}

SEARCH_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "random": {"optimizer": "random", "evaluator": "precise"},
    "regularized": {
        "optimizer": "regularized",
        "evaluator": {"name": "precise", "initial": 10, "candidates": 1},
    },
    "paper": {
        "generations": 20,
        "workers": 1,
        "supernet": {"name": "single-path", "sampling": "learned", "write_back": 1.0},
        "surrogate": {"name": "rf", "trees": 100, "split_share": 0.1, "structural": False},
        "evaluator": {
            "name": "hierarchical",
            "initial": 20,
            "candidates": 20,
            "measure": 4,
            "explore": 0.0,
            "novelty": 0.0,
            "by_rank": False,
        },
        "optimizer": {
            "name": "roulette",
            "population": 20,
            "elite": 5,
            "crossover": 0.5,
            "immigrants": 0.0,
            "wheel": "score",
        },
        "network": {"cells": 8, "channels": 16},
        "training": _DARTS_RECIPE,
        "plan": {
            "supernet_epochs": 50,
            "candidate_epochs": 30,
            "semifinalist_epochs": 0,
            "patience": 3,
            "rank_by": "score",
            "warm_start": False,
            "finalists": 3,
            "finalist_epochs": 30,
            "winner_epochs": 0,
        },
    },
}

TRAIN_PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "network": {"cells": 20, "channels": 36},
        "training": _DARTS_RECIPE
        | {"cutout": 0.5, "drop_path": 0.2, "auxiliary_weight": 0.4, "near_identity": False},
        "plan": {"winner_epochs": 600},
    }
}
