"""A doc comment reaches the docstring and the stub as it was written, whatever is in it."""

import ast
import inspect
from pathlib import Path

import pytest
import values


@pytest.mark.parametrize("name", ["mirror", "Point", "Figure", "Series", "PointArray"])
def test_docs_stay_text(name):
    doc = inspect.getdoc(getattr(values, name))
    assert doc.startswith("Swaps */ the \"\"\" two ''' \\ coordinates ${x} `y` \\N{\n")
    assert "@deprecated \\\n\nFuthark: " in doc
    stub = ast.parse(Path(values.__file__).with_suffix(".pyi").read_text())
    assert [ast.get_docstring(node) for node in stub.body if getattr(node, "name", None) == name] == [doc]
