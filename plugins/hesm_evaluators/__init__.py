"""The paper's three ways to evaluate a generation."""

from hesm.core import Register, hookimpl


@hookimpl
def hesm_register(register: Register) -> None:
    register("evaluator", "hierarchical", "hesm_evaluators.evaluators:Hierarchical")
    register("evaluator", "precise", "hesm_evaluators.evaluators:Precise")
    register("evaluator", "surrogate", "hesm_evaluators.evaluators:SurrogateOnly")
