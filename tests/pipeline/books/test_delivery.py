"""Pauses, credits and unusual words."""

import pytest

from pipeline.books.lexicon import Lexicon
from pipeline.books.spoken import SpokenForm
from pipeline.books.unusual import unusual_words
from pipeline.errors import Refusal
from pipeline.manifest import open_manifest
from tests.pipeline.run.helpers import quire

MARKED = """Chapter 1 [pause 3s]

He waited. [pause 2s] Then he spoke <break time="500ms"/> softly to her. Yes.[pause] No.

[pause 1,5 s]

"Go<break time='1s'/>," she said to him.

<break time="4s"/>

[PAUSE: 2 seconds] Press [pause button] now.
"""


@pytest.mark.parametrize("name", ["book.txt", "book.md"])
def test_a_pause_mark_is_the_pause_of_the_row_before(plan, text, name):
    assert [(row["text"], row["pause_after"]) for row in plan(text(MARKED, name)).heard] == [
        ("Chapter 1", 3),
        ("He waited.", 2),
        ("Then he spoke", 0.5),
        ("softly to her. Yes.", 1),
        ("No.", 1.5),
        ('"Go,"', 1),
        ("she said to him.", 6),
        ("Press [pause button] now.", 2.5),
    ]


def test_a_pause_past_the_limit_is_refused(plan, text):
    with pytest.raises(Refusal, match="pause of 601s"):
        plan(text("Wait. [pause 601s] Go."))


def test_each_of_the_six_pauses_has_a_setting(plan, text):
    long = "This one is long enough to be cut at its comma, which makes two clauses of it."
    book = text(
        f"# One\n\n{long} Here is another sentence.\n\nA scene ends here.\n\n---\n\nIt ends here.", "b.md"
    )
    kinds = ("heading", "clause", "sentence", "paragraph", "scene", "chapter")
    pauses = {f"pause_{kind}": seconds for seconds, kind in enumerate(kinds, 1)}
    assert [row["pause_after"] for row in plan(book, max_chars=50, **pauses).heard] == [1, 2, 3, 4, 5, 6]
    assert "from 0 to 600" in quire("plan", book, "--pause-scene", "-1", code=2)


def test_credits_and_pauses_come_and_go_with_an_update(text, tmp_path):
    book = text("---\ntitle: Why?\nauthor: Ann Ash\n---\n\n# One\n\nIt was a dark night.", "b.md")
    out = tmp_path / "plan.csv"

    def rows(*flags):
        quire("plan", book, "-o", out, *flags)
        return [row for batch in open_manifest(out).batches() for row in batch.to_pylist() if not row["skip"]]

    before = rows()
    first, *story, last = rows("--update", "--closing-credits", "{title} is over.", "--pause-chapter", "4")
    assert first["text"] == "Why? Written by Ann Ash. Narrated by a synthetic voice."
    assert (last["kind"], last["text"]) == ("closing credits", "Why? is over.")
    assert [row["id"] for row in story] == [row["id"] for row in before] and story[-1]["pause_after"] == 4
    assert len(rows("--update")) == 4 and len(rows("--update", "--no-credits")) == 2
    assert len(rows("--update", "--credits")) == 4
    assert "not {isbn}" in quire("plan", book, "--opening-credits", "{isbn}", code=2)
    assert "in English" in quire("plan", book, "--credits", "--language", "de", code=2)


def test_possessives_and_plurals_follow_their_entry():
    entries = {
        "Keighley": "Keethlee",
        "Lucas": "Lookus",
        "Mr": "Mister",
        "PDF": "P D F",
        "Ahabs": "own",
        "Ahab": "A",
    }
    said = SpokenForm(lexicon=entries).say("Keighley’s, the Keighleys’ and Lucases; PDFs, Ahabs", "en")
    assert said == "Keethlee’s, the Keethlees’ and Lookuses; P D F's, own"
    assert not any(Lexicon(entries).readings("Mrs Keighleyson"))


def test_plan_lists_unusual_words_and_idle_entries(text):
    story = "He met Queequeg on Monday. Queequeg’s harpooneer didn't favour the Queequegs or Ahab."
    assert unusual_words([story], "en") == [("Queequeg", 3), ("Ahab", 1), ("harpooneer", 1)]
    assert unusual_words(["Hon mötte Torsten. Hon såg hur Torsten gick."], "sv") == [("Torsten", 2)]
    printed = quire("plan", text(story), "--lexicon", text("Ahab = Ay-hab\nStub = Stubb\n", "words.txt"))
    assert "Queequeg 3, harpooneer 1\n" in printed and "match nothing in the book: 'Stub'." in printed
