"""A result's main figures in words, for the terminal and the report."""

from hesm.runs.result import Result
from hesm.runs.trust import Trust
from hesm.views.wording import duration, score_text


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


def trust_in_words(trust: Trust) -> list[str]:
    """What a `Trust` says, in sentences."""
    said = [
        f"The order of {x.architectures} architectures as {x.stage}s agrees with their order as "
        f"{x.next_stage}s at Kendall τ = {x.tau:.2f}."
        for x in trust.agreements
        if x.tau is not None
    ]
    if trust.behind:
        said.append(
            f"The winner scored lower than {trust.behind} of its {trust.runners_up} runners-up on "
            "the validation images. It went on for its lower loss or cost."
        )
    elif trust.tied:
        said.append(
            f"The winner cannot be told from {trust.tied} of its {trust.runners_up} runners-up: "
            "it has no lead beyond the noise of the validation images."
        )
    elif trust.runners_up:
        said.append("The winner's lead over the runners-up exceeds the validation images' noise.")
    if not trust.equal_steps:
        said.append("The time ran out for some finalists, so they did not all train as long.")
    return said
