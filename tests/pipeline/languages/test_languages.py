"""Each language is one record."""

import dataclasses
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from engine.languages import language_code
from pipeline.languages import in_any, languages

ESPERANTO = """
from pipeline.languages import Language

ESPERANTO = Language(
    "eo",
    spoken_form=lambda text, heading: text.replace("7", "sep"),
    chapter_words="ĉapitro",
    number_words="unu|du",
    first_words="unu",
    before_a_name="Sro",
    quotes=("‹›",),
)
"""
PLAN = """
import json, sys
import pipeline.languages
pipeline.languages.__path__ += sys.argv[2:]
from pipeline.books.plan import PlanOptions, plan_book
print(json.dumps(plan_book(sys.argv[1], PlanOptions(language="eo", dialogue_voice="ana")).table.to_pydict()))
"""


def test_a_language_is_added_by_one_file(tmp_path):
    (tmp_path / "esperanto.py").write_text(ESPERANTO)
    prose = "Tiam venis al ni Sro. Petro kun 7 hundoj.\n\n‹Bonan tagon al vi ĉiuj!›"
    (tmp_path / "b.txt").write_text(f"Ĉapitro unu\n\n{prose}\n\nĈapitro du\n\n{prose}\n")
    command = [sys.executable, "-c", PLAN, tmp_path / "b.txt", tmp_path]
    rows = json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[3]))
    assert rows["chapter_title"] == ["Ĉapitro unu"] * 3 + ["Ĉapitro du"] * 3
    assert rows["spoken"][1] == "Tiam venis al ni Sro. Petro kun sep hundoj."
    assert rows["voice"][:3] == [None, None, "ana"]


@pytest.mark.parametrize("language", languages().values(), ids=languages())
def test_a_record_has_a_primary_code_and_patterns_that_can_be_joined(language):
    assert language_code(language.code) == language.code
    for field in dataclasses.fields(language):
        if field.default == "" and getattr(language, field.name):
            pattern = re.compile(in_any(field.name))
            assert not pattern.groups and not pattern.fullmatch("")
