"""What the benchmarks share."""

import statistics
import subprocess
import sys
import time
from contextlib import suppress


def spread(values, digits=2):
    """Mean ± standard deviation."""
    return f"{statistics.fmean(values):.{digits}f} ± {statistics.stdev(values):.{digits}f}"


def verdict(claim, holds):
    print(f"{'met' if holds else 'MISSED'}: {claim}")
    return holds


def watch_memory(arguments):
    """Run Python with these arguments. Each second, the bytes that it and its workers hold."""
    import psutil

    process, sizes = psutil.Popen([sys.executable, *arguments]), []
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            sizes.append(sum(each.memory_full_info().pss for each in family))
        time.sleep(1)
    assert process.returncode == 0
    return sizes


def pick(arguments, out):
    """A search's run and winner. It is stopped when only the winner's training is left."""
    from hesm.core.journal import read_journal
    from hesm.runs.result import result_so_far
    from hesm.runs.stored import JOURNAL_FILE, StoredRun

    def has_picked():
        events = read_journal(out / JOURNAL_FILE) if (out / JOURNAL_FILE).exists() else []
        return any(each.get("name") == "winner" for each in events)

    if not has_picked():
        command = [sys.executable, "-m", "hesm", "run", *arguments, "--no-tracking", f"--out={out}"]
        with subprocess.Popen(command) as process:
            while not has_picked():
                assert process.poll() is None
                time.sleep(1)
            process.terminate()
    run = StoredRun.open(out)
    return run, result_so_far(run).best.text


def cell_task(space, loader, recipe, **size):
    """For building and training networks of cells, with these `network` options."""
    from hesm.nn import Context
    from hesm.training import Task

    data = loader.data
    requested = space.NetworkOptions(height=data.shape.height, width=data.shape.width, **size)
    context = space.default_size(Context(len(data.classes), data.shape, recipe, requested))
    return space.supernet_task(Task(space, context, loader, recipe))


DARTS_V2 = """Genotype(
    normal=[('sep_conv_3x3', 0), ('sep_conv_3x3', 1), ('sep_conv_3x3', 0), ('sep_conv_3x3', 1),
            ('sep_conv_3x3', 1), ('skip_connect', 0), ('skip_connect', 0), ('dil_conv_3x3', 2)],
    reduce=[('max_pool_3x3', 0), ('max_pool_3x3', 1), ('skip_connect', 2), ('max_pool_3x3', 1),
            ('max_pool_3x3', 0), ('skip_connect', 2), ('skip_connect', 2), ('max_pool_3x3', 1)])"""
