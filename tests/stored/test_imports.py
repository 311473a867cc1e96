"""A program written against the release can still import what it did."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from engine import Request, RequestError
from engine.moved import MOVED, RENAMED
from pipeline.files import locate

# One line for each module of the release, GPU kernels aside: its path, then its public names that remain.
EXPORTS = [line.split() for line in (Path(__file__).parent / "exports.txt").read_text().splitlines()]


@pytest.mark.slow
def test_every_module_has_the_names_that_it_had():
    modules = [(path, importlib.import_module(path), names) for path, *names in EXPORTS]
    assert [(path, n) for path, module, names in modules for n in names if not hasattr(module, n)] == []


def test_an_old_name_is_its_heir_and_no_other_name_appears():
    from engine import accel

    assert accel.make_plan is accel.choose_modes
    assert not hasattr(accel, "make_plans")


def test_retired_functions_still_work():
    from pipeline.books.decoding import decode
    from pipeline.books.markup import parse_bytes, plain_text

    from engine.languages import QWEN_LANGUAGES, qwen_language
    from engine.takes import reseeded
    from pipeline.manifest.encoding import detect
    from pipeline.manifest.voices_file import voice_from_table

    assert (len(QWEN_LANGUAGES), qwen_language("de-AT"), qwen_language(None)) == (10, "german", "auto")
    with pytest.raises(RequestError, match="does not speak 'hi'"):
        qwen_language("hi")
    assert reseeded(Request(id="a", text="Hello.", seed=1)).seed != 1
    text = "Le café est très bon."
    for codec in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        assert detect([text.encode(codec)]) == codec
        assert decode(text.encode(codec), "book", declared="latin-1") == text
        assert plain_text(parse_bytes(f"<p>{text}</p>".encode(codec), "book")) == text
    with pytest.raises(ValueError):
        detect([text.encode(), b"\xe9"])
    assert decode("да".encode("cp866"), "book", declared="cp866") == "да"
    assert voice_from_table("ann", {"preset": "Ryan"}, locate(".")).preset == "ryan"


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
                assert not {n.name for n in node.names} & RENAMED.get(node.module, {}).keys(), file
