"""What the source imports is declared, and what is declared has a tested version."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.oracles import PROJECT

SETTINGS = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]


def by_name(lines):
    return {canonicalize_name(each.name): each.specifier for each in map(Requirement, lines)}


def declared(*extras):
    lines = [line for extra in extras for line in SETTINGS["optional-dependencies"][extra]]
    return by_name(line for line in SETTINGS["dependencies"] + lines if not line.startswith(SETTINGS["name"]))


def imported(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_import_is_declared():
    packages, known = ("engine", "pipeline"), declared(*SETTINGS["optional-dependencies"].keys() - {"test"})
    owners = {"flashinfer": ["flashinfer-python"], "cuda": ["cuda-bindings"]} | packages_distributions()
    undeclared = {
        name: str(file.relative_to(PROJECT))
        for package in packages
        for file in (PROJECT / package).rglob("*.py")
        for name in set(imported(file)) - sys.stdlib_module_names - set(packages)
        if not known.keys() & map(canonicalize_name, owners.get(name, [name]))
    }
    assert undeclared == {}


@pytest.mark.parametrize(("machine", "extras"), [("cpu", ["torch"]), ("gpu", ["torch", "gpu"])])
def test_every_dependency_is_pinned_within_its_bounds(machine, extras):
    text = "".join((PROJECT / f"constraints/{name}.txt").read_text() for name in ("common", machine))
    pins = by_name(line for line in text.splitlines() if line[:1].isalpha())
    for name, bounds in declared("server", *extras).items():
        assert name in pins, f"Put the tested version of {name} in constraints/."
        (pin,) = pins[name]
        assert pin.operator == "==" and pin.version in bounds, name
