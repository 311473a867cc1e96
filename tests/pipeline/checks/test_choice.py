from dataclasses import replace

import pytest

from pipeline.checks import Checker, CheckSettings
from pipeline.checks.asr.choice import ENGLISH, MULTILINGUAL_ON_CPU, Guesses, spoken_language


@pytest.mark.parametrize(
    ("text", "stated", "language"),
    [
        ("Hello.", None, "en"),
        ("We met at the café in Zürich.", "auto", "en"),
        ("I love Los Angeles.", None, "en"),
        ("Zoë laughed.", None, "en"),
        ("Um, okay.", None, "en"),
        ("Das ist nicht mein Hut.", None, None),
        ("Привет!", None, None),
        ("今日は。", None, "ja"),
        ("你好。", None, "zh"),
        ("The sign said 猫 and that was all.", None, "en"),
        ("Hello.", "French", "fr"),
    ],
)
def test_the_language_is_guessed_only_where_none_is_stated(text, stated, language):
    assert spoken_language(text, stated) == language


def guessed(*texts):
    guesses = Guesses()
    guesses.add(texts)
    return guesses


def test_a_row_that_gives_little_to_go_on_follows_the_others():
    english, italian = "It was the end of the day.", "Non sono che un uomo."
    assert guessed(english, english, italian).language_of("Buona sera.", None) == "en"
    assert guessed(english, italian, italian).language_of("Buona sera.", None) is None
    assert guessed(italian).language_of(english, None) == "en"
    assert Guesses(certain="it").language_of(english, "auto") == "it"


@pytest.mark.parametrize(
    ("stated", "guesses", "loaded"),
    [
        ([None], guessed("Zoë laughed."), {ENGLISH}),
        (["auto"], guessed("Das ist nicht gut.", "Hallo."), {MULTILINGUAL_ON_CPU}),
        ([None], guessed("Das ist nicht gut.", "It is not good."), {ENGLISH, MULTILINGUAL_ON_CPU}),
        (["English", None], guessed("Привет!"), {ENGLISH, MULTILINGUAL_ON_CPU}),
        (["German"], guessed(), {MULTILINGUAL_ON_CPU}),
        ([None], Guesses(certain="fr"), {MULTILINGUAL_ON_CPU}),
    ],
)
def test_every_recogniser_that_the_rows_need_is_loaded_at_the_start(monkeypatch, stated, guesses, loaded):
    names = set()
    monkeypatch.setattr(Checker, "_load", lambda self, name, warm: names.add(name))
    Checker(CheckSettings(level="asr"), languages=stated, guesses=guesses)
    assert names == loaded


def test_a_foreign_piece_of_a_long_row_loads_nothing_in_mid_run(monkeypatch, recordings):
    names = []
    monkeypatch.setattr(Checker, "_load", lambda self, name, warm: names.append(name))
    checker = Checker(CheckSettings(level="asr"), languages=[None], guesses=guessed("It was the end."))
    assert checker.submit(replace(recordings[1], text="Das ist nicht gut.")).result(0).level == "signal"
    assert names == [ENGLISH]
