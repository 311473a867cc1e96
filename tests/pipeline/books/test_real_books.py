"""Public books, with the chapters that their readers expect."""

import re

import pytest

from pipeline.books.cutting import speech_length
from pipeline.books.options import DEFAULT_MAX_CHARS

BOOKS = {
    "moby-dick.epub": (138, {1: "ETYMOLOGY.", 3: "Chapter 1. Loomings.", 138: "Epilogue"}),
    "wasteland.epub": (5, {1: "I. THE BURIAL OF THE DEAD", 5: "V. WHAT THE THUNDER SAID"}),
    "georgia-pls-ssml.epub": (10, {1: "GEORGIA", 10: "History"}),
    "kusamakura-japanese-vertical-writing.epub": (14, {1: "一", 13: "十三"}),
    "robinson-crusoe.epub": (20, {1: "CHAPTER I. START IN LIFE", 9: "CHAPTER IX. A BOAT"}),
    "pride-and-prejudice.epub": (61, {1: "Chapter 1", 61: "Chapter 61"}),
    "14263-8.txt": (28, {0: "PREFACE", 1: "I. UNDER THE SOUTHERN PINES", 15: "XV. JOSEF"}),
}


@pytest.mark.parametrize("name", BOOKS)
def test_a_real_book(shared, plan, name):
    last, titles = BOOKS[name]
    planned = plan(shared / "inputs/books" / name)
    assert max(planned.chapters) == last
    assert titles.items() <= planned.chapters.items()
    assert max(map(speech_length, planned.said)) <= DEFAULT_MAX_CHARS
    assert "Gutenberg" not in planned.speech
    if planned.plan.metadata.language == "en":
        assert not re.findall(r"[0-9\[\]_*]|\bMrs?\.", planned.speech)
