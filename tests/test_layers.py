import ast
from pathlib import Path

import pytest

import bad_core


@pytest.mark.parametrize(
    ("package", "below"),
    [("motion", set()), ("retarget", {"motion"}), ("formats", {"motion", "retarget"})],
)
def test_a_package_imports_only_from_those_below_it(package, below):
    imported = {
        (node.module or node.names[0].name).partition(".")[0]
        for path in (Path(bad_core.__file__).parent / package).glob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.level == 2
    }
    assert imported - {"errors", "atomic"} == below
