"""Outside the registries, code asks what a method, model or strategy can do, not what it is."""

import ast
from pathlib import Path

import pytest

import fedward
from fedward.models.cards import cards
from fedward.models.strategies import STRATEGIES
from fedward.system.discovery import module_names

ROOT = Path(fedward.__file__).parents[1]
PACKAGES = ["fedward", "datasets", "hospital-node", "aggregator", "services"]
METHODS = module_names("fedward.models.methods")
NAMES = {*METHODS, *cards(), *STRATEGIES}
OBJECTS = {*map(str.upper, METHODS), *(each.__name__ for each in STRATEGIES.values())}
OBJECTS.add("DEFAULT_STRATEGY")
# As keys of a dict, these stand for a statistic and for a database's column.
COMMON_WORDS = {"median", "tree"}


def identifies(node):
    """Whether an expression is, or lists, one method, model or strategy."""
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return any(map(identifies, node.elts))
    if isinstance(node, ast.Constant):
        return node.value in NAMES
    return getattr(node, "id", getattr(node, "attr", None)) in OBJECTS


def comparisons(source):
    """The lines that compare with such a name, match it, or look something up by it."""
    lines = []
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Compare(left, _, others):
                compared = [left, *others]
            case ast.MatchValue(value) | ast.MatchClass(value):
                compared = [value]
            case ast.Dict(keys):
                compared = [key for key in keys if getattr(key, "value", "") not in COMMON_WORDS]
            case ast.Call(ast.Name("isinstance" | "issubclass"), [_, kind]):
                compared = [kind]
            case _:
                compared = []
        if any(map(identifies, compared)):
            lines.append(node.lineno)
    return lines


def test_no_code_compares_such_a_name():
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py")]
    assert len(files) > 100
    found = {str(file.relative_to(ROOT)): comparisons(file.read_text()) for file in files}
    assert len(found.pop("fedward/models/strategies.py")) == 1, "the registry of strategies"
    assert {file: lines for file, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    "source",
    [
        'plan.spec.model.name == "forest"',
        '"averaging" != card.method',
        'name in ("tree", "boosting")',
        "card.method is AVERAGING",
        "strategy_named(name) is strategies.Scaffold",
        "issubclass(strategy, (Krum, Median))",
        'FOLDERS = {"averaging": "neural"}',
        'match name:\n    case "scaffold": pass',
    ],
)
def test_the_scan_finds_each_form(source):
    assert comparisons(source)
