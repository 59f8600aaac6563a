"""The space `convnet` beside fixed networks and the other spaces, one at a time on the same cores.

DATA holds `cifar10`, `fashion-mnist`, `flowers`, `solar` and `tiles`. Each finished run is added to
a file in --out, and is not repeated, so the benchmark can be stopped and taken up again.
"""

import sys
from collections import defaultdict
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import click
from common import RunLog, run_script, run_search, spread, verdict

PHOTOS = ("flowers", "solar", "tiles")
FIXED = {"plain": "The plain network", "resnet": "ResNet", "nni": "NNI's DARTS network"}
BUDGETS = [("cifar10", 1), ("cifar10", 10), ("fashion-mnist", 5), *((name, 5) for name in PHOTOS)]
SPACES = ("convnet", "pretrained", "auto")
LIMITED = "limited"  # convnet, with --max-latency at that of the winner of darts
METHODS = {"cifar10": (*SPACES, *FIXED)} | dict.fromkeys(PHOTOS, (*SPACES, "darts", LIMITED))
CASES = [(name, x, minutes) for name, minutes in BUDGETS for x in METHODS.get(name, SPACES)]
TARGETS = {CASES[0]: 78, ("cifar10", "convnet", 10): 88, ("fashion-mnist", "convnet", 5): 92.5}
AUTO_TARGET = 1.15  # times the error of the better space


def run(log, data, method, minutes, seed):
    """A run's figures, from the log if it has been made."""

    def work():
        if method in FIXED:
            flags = f"--seconds={60 * minutes}", f"--seed={seed}"
            return run_script(sys.executable, "fixed_networks.py", method, data, *flags)
        flags = [f"--time={minutes}m", f"--data={data}", f"--seed={seed}"]
        flags += ["--max-params=100k"] * (data.name == "fashion-mnist")
        if method != LIMITED:
            return run_search([*flags, f"--space={method}"])
        latency = run(log, data, "darts", minutes, seed)["latency"]
        return run_search([*flags, "--space=convnet", f"--max-latency={1000 * latency:.3f}ms"])

    return log.once(f"{method} {minutes}m", data.name, seed, work)


def checks(runs):
    """Each target whose runs have been made."""

    def mean(key, *case):
        return fmean(each[key] for each in runs[case])

    for case in TARGETS.keys() & runs.keys():
        yield verdict(
            f"{case[0]} reaches {TARGETS[case]}% in {case[2]}m",
            100 * mean("accuracy", *case) >= TARGETS[case],
        )
    pairs = [("cifar10", "convnet", "plain", 10)]
    pairs += [(name, method, "darts", 5) for name in PHOTOS for method in ("convnet", LIMITED)]
    for name, method, rival, minutes in pairs:
        if {ours := (name, method, minutes), theirs := (name, rival, minutes)} <= runs.keys():
            is_better = mean("accuracy", *ours) >= mean("accuracy", *theirs)
            yield verdict(f"on {name}, {method} is as accurate as {rival}", is_better)
            if rival == "darts":
                is_quicker = mean("latency", *ours) <= mean("latency", *theirs)
                yield verdict(f"on {name}, {method} has no more latency than darts", is_quicker)
    for name, minutes in BUDGETS:
        cases = [(name, space, minutes) for space in ("auto", "convnet", "pretrained")]
        if set(cases) <= runs.keys():
            auto, *others = (1 - mean("accuracy", *each) for each in cases)
            claim = f"on {name} in {minutes}m, auto has {auto / min(others):.2f} of the lower error"
            yield verdict(claim, auto <= AUTO_TARGET * min(others))


def plot(runs, path):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6, 3.6), layout="constrained").subplots()
    for method, label in {"convnet": "hesm, search included", **FIXED}.items():
        if cases := [each for key, each in sorted(runs.items()) if key[:2] == ("cifar10", method)]:
            means = (
                [fmean(x[key] for x in each) for each in cases] for key in ("seconds", "accuracy")
            )
            axes.plot(*means, "o-", label=label)
    axes.set(xlabel="Seconds, on two cores", ylabel="Test accuracy", title="CIFAR-10 (JPEG copy)")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.legend()
    axes.figure.savefig(path, dpi=120)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(resolve_path=True, path_type=Path))
@click.option("--set", "names", multiple=True, help="By default, all.")
@click.option("--method", "methods", multiple=True, help="By default, all; nni only if installed.")
@click.option("--minutes", "lengths", type=int, multiple=True, help="By default, all.")
@click.option("--seeds", default=3)
@click.option("--out", type=Path, default="runs/scratch")
def main(data, names, methods, lengths, seeds, out):
    log, runs, wanted = RunLog(out), defaultdict(list), (names, methods, lengths)
    cases = [x for x in CASES if all(a in b or not b for a, b in zip(x, wanted, strict=True))]
    cases = [each for each in cases if each[1] != "nni" or find_spec("nni")]
    for seed in range(seeds):
        for name, method, minutes in cases:
            runs[name, method, minutes].append(run(log, data / name, method, minutes, seed))
    for (name, method, minutes), each in runs.items():
        accuracy = spread([100 * x["accuracy"] for x in each], digits=1)
        seconds = fmean(x["seconds"] for x in each)
        print(f"{name}, {method}, {minutes}m: {accuracy}% in {seconds:.0f} s")
    if any(key[:2] == ("cifar10", "convnet") for key in runs):
        plot(runs, out / "scratch.png")
    sys.exit(not all(list(checks(runs))))


if __name__ == "__main__":
    main()
