"""From a probe's error to that of a network which learns more."""


def scaled_error(error: float, classes: int, factor: float) -> float:
    """A small error is multiplied by the `factor`. One near that of guessing hardly changes, since
    a probe that has learned nothing says nothing about how much can be learned."""
    guessing = 1 - 1 / classes
    share = min(error / guessing, 1)
    return guessing * factor * share / (factor * share + 1 - share)
