"""How files import one another, where import-linter cannot tell.

It leaves out the imports under `if TYPE_CHECKING:` for all of its contracts or for none, and the
upper layers need some. In the engine and the model, even those may not make a circle.
"""

import ast
from graphlib import CycleError, TopologicalSorter

import pytest

from tests.support import ROOT, python


def imports_within(folder):
    """For each module in a folder of probkb, the others there that it imports in any way."""
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "probkb" / folder).rglob("*.py")
    }
    imports = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imports[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import, which is not followed here"
                for alias in node.names:
                    inner = f"{node.module}.{alias.name}"
                    imports[module].add(inner if inner in paths else node.module)
    return {module: found & paths.keys() for module, found in imports.items()}


@pytest.mark.parametrize("folder", ["engine", "model"])
def test_no_import_makes_a_circle_even_for_types(folder):
    imports = imports_within(folder)
    assert any(imports.values())
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def test_a_plain_probability_imports_no_search_and_no_diagram():
    loaded = python("""if True:
        import sys, probkb
        probkb.load("burglary").P("Burglary", given="JohnCalls")
        print(*sys.modules)
    """).split()
    assert "probkb.engine.inference" in loaded
    assert not {"probkb.engine.search", "probkb.engine.diagrams", "numba", "sympy"} & set(loaded)


def test_arithmetic_imports_no_solver_of_decisions():
    loaded = python("""if True:
        import sys, probkb
        probkb.load("burglary").ask("P(Alarm) + 1")
        print(*sys.modules)
    """).split()
    assert "probkb.queries.statistics" in loaded and "probkb.decisions.policies" not in loaded
