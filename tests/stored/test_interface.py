"""The calls, attributes and flags of the release still fit. Its own code wrote the lists."""

import inspect
import pkgutil
import re
from pathlib import Path

import click

from pipeline.cli import main


def lines(name):
    return (Path(__file__).parent / name).read_text().splitlines()


def misfit(target, parameters):
    """`parameters` are such as `a b= * c=`: = marks one with a default, and those after * go by name."""
    signature = inspect.signature(pkgutil.resolve_name(target))
    own = ["self"] * ("self" in signature.parameters)
    names = [name.rstrip("=") for name in parameters if name != "*"]
    placed = own + names[: parameters.index("*") if "*" in parameters else None]
    if list(signature.parameters)[: len(placed)] != placed:
        return "another order"
    try:
        signature.bind(*own, **dict.fromkeys(names))
        signature.bind(*own, **{name: None for name in names if name in parameters})
    except TypeError as error:
        return str(error)


def test_every_exported_call_takes_the_arguments_that_it_did():
    found = {target: misfit(target, parameters) for target, *parameters in map(str.split, lines("calls.txt"))}
    assert {target: fault for target, fault in found.items() if fault} == {}


def test_every_exported_class_has_the_attributes_that_it_had():
    for target, *names in map(str.split, lines("attributes.txt")):
        kind = pkgutil.resolve_name(target)
        ours = [base for base in kind.__mro__ if base.__module__.startswith(("engine", "pipeline"))]
        known = {*dir(kind), *(name for base in ours for name in inspect.get_annotations(base))}
        known.update(re.findall(r"self\.(\w+)", "".join(map(inspect.getsource, ours))))
        assert set(names) <= known, target


def test_every_command_has_the_flags_that_it_had():
    for words, _, flags in (line.partition(":") for line in lines("flags.txt")):
        command = main
        for word in words.split():
            command = command.get_command(click.Context(command), word)
        assert set(flags.split()) <= {f for p in command.params for f in p.opts + p.secondary_opts}, words
