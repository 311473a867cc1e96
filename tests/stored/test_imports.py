"""A program written against the release can still import what it did."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from engine.moved import MOVED

# One line for each package of the release: its path, then the names that it exported.
EXPORTS = [line.split() for line in (Path(__file__).parent / "exports.txt").read_text().splitlines()]


@pytest.mark.parametrize("line", EXPORTS, ids=lambda line: line[0])
def test_a_package_exports_what_it_did(line):
    package = importlib.import_module(line[0])
    assert [name for name in line[1:] if not hasattr(package, name)] == []


def test_a_moved_module_is_its_heir():
    for old, new in MOVED.items():
        assert importlib.import_module(old) is importlib.import_module(new), old
        assert sys.modules[new].__spec__.name == new


def test_every_form_of_import_is_redirected():
    program = """
import pipeline, sys
sys.modules["engine.moved"].MOVED["pipeline.old"] = "pipeline.errors"
from pipeline.old import Refusal
from pipeline import old
import pipeline.old
assert old.Refusal is pipeline.old.Refusal is Refusal and Refusal.__module__ == "pipeline.errors"
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=Path(__file__).parents[2])


def test_the_project_itself_uses_no_old_path():
    """import-linter would not see such an import."""
    root = Path(__file__).parents[2]
    for file in (file for top in ("engine", "pipeline", "scripts") for file in (root / top).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert not {node.module, *(f"{node.module}.{n.name}" for n in node.names)} & MOVED.keys(), (
                    file
                )
