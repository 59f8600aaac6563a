from itertools import combinations, groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hesm.views.report.graphs import draw_graph, links_of
from hesm.views.report.influence import influences
from hesm.views.report.layout import lay_out
from hesm_darts.space import DartsSpace
from hesm_nb201.space import Nb201Space

SPACES = [DartsSpace(), DartsSpace(free_edges=True), Nb201Space()]


@given(st.sampled_from(SPACES), st.integers(0, 2**32))
def test_links_run_forward_and_nothing_shares_a_place(space, seed):
    for graph in space.graphs(space.sample(np.random.default_rng(seed))).values():
        links = links_of(graph)
        layout = lay_out(links)
        operations = [box.text for box in layout.nodes if "_" in box.text]
        assert sorted(operations) == sorted(each.operation for each in graph.live_edges())
        for (source, target), route in zip(links, layout.routes, strict=True):
            assert (route[0], route[-1]) == (layout.nodes[source], layout.nodes[target])
            assert set(np.diff([column for column, _ in route])) == {1}
        points = [*layout.nodes.values(), *(x for route in layout.routes for x in route[1:-1])]
        for _, column in groupby(sorted(points), lambda point: point[0]):
            assert all(b[1] - a[1] > 0.999 for a, b in combinations(column, 2))


def test_a_cell_that_passes_nothing_on_is_not_drawn():
    assert draw_graph(Nb201Space().graphs((3, 3, 3, 0, 0, 0))["cell"]) is None


def drawn(count, seed):
    rng = np.random.default_rng(seed)
    return [
        {"op": str(rng.choice(list("abc"))), "rate": rng.random(), "idle": int(rng.integers(5))}
        for _ in range(count)
    ]


def test_the_choices_that_matter_are_found_in_order():
    choices = drawn(300, 0)
    first, second, *rest = influences(choices, [(x["op"] == "b") + x["rate"] for x in choices])
    assert (first.choice, first.best_value, second.choice) == ("op", "b", "rate")
    assert second.best_value.startswith("0.7")
    assert first.share == pytest.approx(2 / 3, abs=0.06)
    assert all(each.share < 0.03 for each in rest)


def test_few_or_equal_scores_name_no_choice():
    assert influences(drawn(7, 0), range(7)) == influences(drawn(50, 0), [1] * 50) == []
