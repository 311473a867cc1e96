"""Every field of every settings class, whether it is given in Python, in a job file or as a flag."""

import dataclasses
import math
import typing
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.audiobook import AudiobookSettings
from pipeline.books.options import PlanOptions
from pipeline.errors import Refusal
from pipeline.export import ExportSettings
from pipeline.run import RunSettings  # noqa: F401
from pipeline.settings import REQUIRED, Settings
from pipeline.settings.flags import flags, typed
from pipeline.settings.kinds import choices, kind_of

CLASSES = [cls for cls in Settings.__subclasses__() if cls.__module__.startswith("pipeline.")]
FIELDS = [(cls, field) for cls in CLASSES for field in dataclasses.fields(cls)]
every_field = pytest.mark.parametrize(
    ("cls", "field"), FIELDS, ids=[f"{cls.__name__}.{field.name}" for cls, field in FIELDS]
)

ODD = [None, True, False, 0, 1, -1, 3, 10**400, 0.5, math.nan, math.inf, "", " ", "3", "no", "a\0", b"x"]
ODD += [[], ["srt"], [1], {}, {"text": "a"}, {"text": 1}, {1: "a"}, Path("p"), object()]
ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


def needed(cls):
    return {field.name: "x.m4b" for field in dataclasses.fields(cls) if field.default is REQUIRED}


def fits(value, kind):
    if typing.get_origin(kind) is tuple:
        return type(value) is tuple and all(fits(item, typing.get_args(kind)[0]) for item in value)
    if typing.get_origin(kind) is dict:
        return all(type(text) is str for pair in value.items() for text in pair)
    if choices(kind):
        return value in choices(kind)
    return isinstance(value, Path) if kind is Path else type(value) in {float: (int, float)}.get(kind, [kind])


def outcome(make):
    try:
        return make()
    except Refusal as refusal:
        return str(refusal)


def assert_typed_or_refused(cls, field, value):
    made = outcome(lambda: cls(**needed(cls) | {field.name: value}))
    table = {name: text for name, text in needed(cls).items() if name != field.name}
    assert made == outcome(lambda: cls.from_table(table | {field.name.replace("_", "-"): value}))
    if isinstance(made, cls) and (held := getattr(made, field.name)) is not field.default:
        assert fits(held, kind_of(cls, field.name))
        assert not isinstance(value, str) or not isinstance(held, int | float)
        if limits := {"least", "most", "above"} & field.metadata.keys():
            bounds = {name: field.metadata[name] for name in limits}
            assert bounds.get("least", held) <= held <= bounds.get("most", held)
            assert held > bounds.get("above", -math.inf)


@every_field
def test_an_odd_value_gets_its_type_or_a_refusal(cls, field):
    for value in ODD:
        assert_typed_or_refused(cls, field, value)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(FIELDS), ANYTHING)
def test_any_value_gets_its_type_or_a_refusal(declared, value):
    assert_typed_or_refused(*declared, value)


@every_field
def test_a_flag_gives_what_the_argument_gives(cls, field):
    if not field.metadata.get("help"):
        return
    kind, flag = kind_of(cls, field.name), field.metadata.get("flag", "--" + field.name.replace("_", "-"))
    if kind is bool:
        value, words = not field.default, [f"--no-{flag[2:]}" if field.default else flag]
    elif typing.get_origin(kind) is dict:
        value, words = {"text": "line"}, [flag, "text = line"]
    else:
        item = typing.get_args(kind)[0] if typing.get_origin(kind) is tuple else kind
        number = field.metadata.get("least", 1)
        value = choices(item)[-1] if choices(item) else number if item in (int, float) else "1"
        words = [flag, str(value)]
    command = click.command()(flags(cls, field.name)(lambda **values: typed(values)))
    result = CliRunner().invoke(command, words, standalone_mode=False, catch_exceptions=False)
    assert result.return_value.keys() == {field.name}
    assert outcome(lambda: cls(**needed(cls) | result.return_value)) == outcome(
        lambda: cls(**needed(cls) | {field.name: value})
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"out": "x", "jobs": "3"}, "jobs must be a whole number, not '3'"),
        ({"out": "x", "drop_duplicates": "no"}, "drop-duplicates must be true or false, not 'no'"),
        ({"out": "x", "sample-rate": 10}, "sample-rate must be from 4,000 to 192,000, not 10"),
        ({"out": "x", "fromat": "hf"}, "no setting 'fromat'. Did you mean 'format'"),
        ({"out": "x", "shard-size": 1, "shard_size": 2}, "'shard_size' is given twice"),
        ({"out": ""}, "out must be some text"),
        ({}, "`out` is missing"),
    ],
)
def test_a_refusal_names_the_setting(table, message):
    with pytest.raises(Refusal, match=message):
        ExportSettings.from_table(table, resolve=str.upper)


def test_only_paths_are_resolved():
    book = AudiobookSettings.from_table({"out": "a.m4b", "title": "t", "cover": ""}, resolve="/up/".__add__)
    assert book.given() == {"out": "/up/a.m4b", "title": "t"}


def test_values_that_python_programs_pass_are_taken():
    made = ExportSettings(out=Path("x"), jobs=np.int64(2), sample_rate=16e3, max_seconds=math.inf, address="")
    assert made.given() == {"out": "x", "jobs": 2, "sample_rate": 16_000, "max_seconds": math.inf}
    assert AudiobookSettings(out="a.m4b", subtitles=["srt"]).subtitles == ("srt",)
    assert PlanOptions(lexicon="words.tsv", max_chars=None).given() == {"lexicon": Path("words.tsv")}
