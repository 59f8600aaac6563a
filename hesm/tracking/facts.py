"""A result's main figures in words, for the terminal and the report."""

from hesm.tracking.result import Result
from hesm.tracking.wording import duration, score_text


def facts(result: Result) -> dict[str, str]:
    best, metric = result.best, result.metric
    score = score_text(best.score, metric)
    if result.trust:
        score += f" ± {result.trust.margin:.2%} (95% interval)"
    rows = {f"{'Validation' if metric.endswith('accuracy') else 'Best'} {metric}": score}
    if result.test_score is not None:
        rows[f"Test {metric}"] = score_text(result.test_score, metric)
    sizes = [
        best.params and f"{best.params:,} parameters",
        best.flops and f"{best.flops / 1e6:,.2f} MFLOPs",
        best.latency and f"{best.latency * 1e3:.3g} ms",
    ]
    if any(sizes):
        rows["Size"] = ", ".join(each for each in sizes if each)
    if result.savings:
        failed = f", {result.failed} failed" if result.failed else ""
        rows["Architectures"] = (
            f"{result.measured} measured, {result.predicted:,} predicted{failed}"
        )
    on_gpus = f" ({result.gpu_days:.2g} GPU-days)" if result.gpu_days else ""
    return rows | {"Time": duration(result.seconds) + on_gpus}
