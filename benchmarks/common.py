"""What the benchmarks share."""

import statistics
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
    """Run a command of hesm's. Each second, the bytes that it and its workers hold together."""
    import psutil

    process, sizes = psutil.Popen([sys.executable, "-m", "hesm", *arguments]), []
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            sizes.append(sum(each.memory_full_info().pss for each in family))
        time.sleep(1)
    assert process.returncode == 0
    return sizes


DARTS_V2 = """Genotype(
    normal=[('sep_conv_3x3', 0), ('sep_conv_3x3', 1), ('sep_conv_3x3', 0), ('sep_conv_3x3', 1),
            ('sep_conv_3x3', 1), ('skip_connect', 0), ('skip_connect', 0), ('dil_conv_3x3', 2)],
    reduce=[('max_pool_3x3', 0), ('max_pool_3x3', 1), ('skip_connect', 2), ('max_pool_3x3', 1),
            ('max_pool_3x3', 0), ('skip_connect', 2), ('skip_connect', 2), ('max_pool_3x3', 1)])"""
