"""hesm on real photos, beside fixed recipes and AutoGluon, one after another on the same cores.

DATA holds a folder for each set, with `train` and `test` folders of classes. Each finished run is
added to a file in --out, and is not repeated, so the benchmark can be stopped and taken up again.
"""

import sys
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean

import click
from common import RunLog, run_script, run_search, spread, verdict

from hesm_pretrained.architecture import parse_subnetwork

SETS, EASY_SET = ("flowers", "solar", "tiles"), "steel"
SEARCHES = {
    "5m": ["--time=5m"],
    "1m, 600k": ["--time=1m", "--max-params=600k"],
    "5m, fast": ["--time=5m"],  # and a quarter of the latency of AutoGluon's model
}
RANDOM_PICKS = ["--optimizer=random", "--evaluator=precise"]
RECIPES = {"recipe 1": ("small", 60), "recipe 2": ("large", 300), "recipe 3": ("dinov2", 300)}
METHODS = [
    *(f"{who} {each}" for who in ("hesm", "random") for each in SEARCHES),
    *RECIPES,
    "AutoGluon",
]
MIN_ARCHITECTURES, MIN_PAIRS = 15, 3


def autogluon_latency():
    """Of the network that its preset tunes, timed as hesm times its own."""
    import timm

    from hesm.data import Shape
    from hesm.measurers.images.costs import time_latency
    from hesm.nn import NetworkSpec, Recipe

    def build():
        return timm.create_model("mobilenetv3_large_100", num_classes=5)

    return time_latency(NetworkSpec(build, Shape(224, 224, 3), Recipe(), ""), classes=5)


def search(method, data, seed):
    who, case = method.split(" ", 1)
    flags = [*SEARCHES[case], *RANDOM_PICKS * (who == "random"), f"--data={data}", f"--seed={seed}"]
    flags += [f"--max-latency={autogluon_latency() / 4:.6f}s"] if case == "5m, fast" else []
    result = run_search(flags)
    measured = list(map(parse_subnetwork, result.pop("measured")))
    pairs = {(each.backbone, each.size) for each in measured}
    return result | {"architectures": len(measured), "pairs": len(pairs)}


def run(method, data, seed, autogluon):
    if method in RECIPES:
        name, seconds = RECIPES[method]
        flags = f"--seconds={seconds}", f"--seed={seed}"
        return run_script(sys.executable, "recipes.py", name, data, *flags)
    if method == "AutoGluon":
        return run_script(autogluon, "gluon.py", data, 300, seed)
    return search(method, data, seed)


def checks(runs):
    """Each target whose runs have been made."""
    errors = {key: fmean(1 - x["accuracy"] for x in each) for key, each in runs.items()}

    def compare(method, rivals, target=None):
        if not all((each, name) in errors for each in (method, *rivals) for name in SETS):
            return True
        ratios = [errors[method, x] / min(errors[each, x] for each in rivals) for x in SETS]
        claim = f"{method} has {geometric_mean(ratios):.2f} of the error of {', '.join(rivals)}"
        claim += f" ({', '.join(f'{each:.2f}' for each in ratios)})"
        if target is None:
            return not print(claim)
        return verdict(f"{claim}; target {target}", geometric_mean(ratios) <= target)

    yield compare("hesm 5m", ["recipe 2", "recipe 3", "recipe 1"], 0.85)
    yield compare("hesm 5m", ["AutoGluon"], 0.5)
    yield compare("hesm 1m, 600k", ["recipe 1"], 1)
    yield compare("hesm 5m, fast", ["AutoGluon"], 0.6)
    for case in SEARCHES:
        yield compare(f"hesm {case}", [f"random {case}"])
    if short := [each for name in SETS for each in runs.get(("hesm 1m, 600k", name), [])]:
        count, pairs = (min(each[key] for each in short) for key in ("architectures", "pairs"))
        claim = (
            f"a minute measures at least {count} architectures, over {pairs} backbones and sizes"
        )
        yield verdict(claim, count >= MIN_ARCHITECTURES and pairs >= MIN_PAIRS)


def show(runs, methods, names):
    print("Balanced test error in percent, and mean seconds")
    print(f"{'':18}", *(f"{name:>22}" for name in names))
    for method in methods:
        cells = []
        for each in (runs[method, name] for name in names):
            error = spread([100 - 100 * x["accuracy"] for x in each], digits=1)
            cells.append(f"{error}, {fmean(x['seconds'] for x in each):.0f} s")
        print(f"{method:18}", *(f"{each:>22}" for each in cells))


@click.command(help=__doc__)
@click.argument("data", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--set", "names", multiple=True, default=[*SETS, EASY_SET])
@click.option("--method", "methods", type=click.Choice(METHODS), multiple=True, default=METHODS)
@click.option("--seeds", default=3)
@click.option("--autogluon", metavar="PYTHON", help="The interpreter that has AutoGluon.")
@click.option("--out", type=Path, default="runs/photos")
def main(data, names, methods, seeds, autogluon, out):
    methods = [each for each in methods if each != "AutoGluon" or autogluon]
    log, runs = RunLog(out), defaultdict(list)
    for seed in range(seeds):
        for name in names:
            for method in methods:
                work = partial(run, method, data / name, seed, autogluon)
                runs[method, name].append(log.once(method, name, seed, work))
    show(runs, methods, names)
    sys.exit(not all(list(checks(runs))))


if __name__ == "__main__":
    main()
