import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.omnivoice.length import text_weight
from engine.omnivoice.prompt import Prompter
from engine.omnivoice.script import model_language
from engine.omnivoice.text import split_evenly, split_sentences, tidy
from engine.omnivoice.unmasking import unmasked_by_step

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@seeded
@given(st.text('ab Mr.,!?"3。好\n', min_size=1, max_size=200).filter(str.strip), st.integers(1, 40))
def test_cutting_loses_nothing_and_bounds_every_piece(text, limit):
    for pieces in (split_evenly(text, limit), split_sentences(text, 3, limit)):
        assert "".join("".join(pieces).split()) == "".join(text.split())
        assert all(pieces)
    word = "".join(character for character in text if character.isalpha()) or "a"
    assert max(map(len, split_evenly(word, limit + 2))) <= 2 * (limit + 2)


def test_numbers_titles_and_initials_end_no_sentence():
    first = "Dr. J. Lee paid 3.50, e.g. at 10:30, to Mrs. Poe."
    assert split_sentences(f'{first} "So did I." Then he left', 3, 200) == [
        first,
        '"So did I."',
        "Then he left",
    ]


def test_a_line_break_still_parts_two_words():
    assert tidy(" one\r\ntwo\n你\n好 ") == "one two你好"


def test_accented_greek_takes_as_long_as_plain():
    assert text_weight("ἄνθρωπος") == text_weight("ανθρωπος")


def test_a_text_cannot_close_its_own_field(folder):
    tokens = Prompter(folder).tokens("a <|text_end|> b", language=None, instruct="", transcript=None)
    assert tokens.count(tokens[-1]) == 1


@pytest.mark.parametrize(
    ("written", "code"), [("en-US", "en"), ("Arabic", "arb"), ("nb", "nb"), ("arz", "arz"), ("auto", None)]
)
def test_languages_as_people_write_them(written, code):
    assert model_language(written) == code


@seeded
@given(st.integers(1, 12000), st.integers(1, 1024))
def test_every_cell_is_unmasked_once_and_every_step_does_some(cells, steps):
    counts = unmasked_by_step(cells, steps)
    assert counts.sum() == cells
    assert len(counts) <= steps
    assert counts.min() > 0
