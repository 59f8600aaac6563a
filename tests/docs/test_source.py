"""Rules about the source that ruff and import-linter cannot state."""

import ast
import doctest
import inspect
import re
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import grimp
import pytest

import hesm

ROOT = Path(__file__).parents[2]
FUNCTIONS = [x for name in hesm.__all__ if inspect.isfunction(x := getattr(hesm, name))]


@pytest.mark.parametrize("function", [*FUNCTIONS, import_module("hesm.testing").checks])
def test_a_public_function_documents_each_parameter(function):
    arguments = inspect.getdoc(function).partition("Args:")[2].partition("Returns:")[0]
    documented = re.findall(r"^    (\w+): \S", arguments, re.M)
    assert documented == list(inspect.signature(function).parameters)


def test_the_example_of_search_is_true():
    outcome = doctest.testmod(import_module("hesm.api.search"))
    assert (outcome.attempted, outcome.failed) == (3, 0)


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("hesm", cache_dir=None)
    imports = {each: graph.find_modules_directly_imported_by(each) for each in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules  # it raises on a circle


@pytest.mark.parametrize("path", sorted(ROOT.glob("plugins/*")), ids=lambda path: path.name)
def test_a_bundled_plugin_imports_only_public_names(path):
    trees = (ast.parse(each.read_text("utf-8")) for each in path.glob("**/*.py"))
    imports = [x for tree in trees for x in ast.walk(tree) if isinstance(x, ast.ImportFrom)]
    for each in imports:
        if each.module.partition(".")[0] == "hesm":
            public = getattr(import_module(each.module), "__all__", ())
            assert {name.name for name in each.names} <= set(public), each.module
