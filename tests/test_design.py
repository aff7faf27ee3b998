"""The shape of the source, where `lint-imports` cannot see it."""

import ast
import graphlib
import importlib
import inspect
from pathlib import Path

import pytest

import mlfit

PACKAGE = Path(mlfit.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path.stem != "__main__"
}


@pytest.fixture(scope="module")
def trees():
    return {name: ast.parse(path.read_text("utf-8")) for name, path in SOURCES.items()}


def imports_at_run_time(node):
    if isinstance(node, ast.ImportFrom):
        for each in node.names:
            inner = f"{node.module}.{each.name}"
            yield inner if inner in SOURCES else node.module
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports_at_run_time(child)


def test_there_is_no_import_cycle_even_inside_functions(trees):
    graph = {name: set(imports_at_run_time(tree)) - {"mlfit"} for name, tree in trees.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(SOURCES)


def test_no_class_inherits_more_than_two_deep():
    def depth(kind):
        own = (each for each in kind.__bases__ if each.__module__.startswith("mlfit"))
        return max((1 + depth(each) for each in own), default=0)

    modules = map(importlib.import_module, SOURCES)
    kinds = {kind for each in modules for _, kind in inspect.getmembers(each, inspect.isclass)}
    assert [each for each in kinds if depth(each) > 2] == []


def test_no_solver_or_model_makes_an_interval_or_a_result_s_estimate(trees):
    makers = {"inference.intervals", "inference.estimates", "numerics.critical_values"}
    found = {
        name: makers & {each.removeprefix("mlfit.core.") for each in imports_at_run_time(tree)}
        for name, tree in trees.items()
        if name.startswith(("mlfit.core.solvers", "mlfit.core.models"))
    }
    assert {name: each for name, each in found.items() if each} == {}
