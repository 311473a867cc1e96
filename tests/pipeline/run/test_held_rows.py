"""A folder keeps its rows when Quire's rules change, and follows the user's own edits."""

import json
import os

import pyarrow.parquet as pq
import pytest

from pipeline.books import lexicon, segments, spoken
from pipeline.store.rows import RECIPE_KEY, WRITTEN
from tests.pipeline.run.helpers import quire

pytestmark = pytest.mark.usefixtures("no_ray")

AGAIN = "It was all that she had hoped for."
STORY = """# Chapter 1

The fare was $3 that year. Nobody in the town could remember a higher one.

We stopped at Keighley for the whole night.

KEIGHLEY'S mill was shut for the winter.

# Chapter 2

Belvoir lay ahead of us, over the hill.

It was all that she had hoped for.

The boat left the quay at dawn.
"""


def made_by(job, *flags):
    before = len(job.begun())
    job.said = job.run(*flags)
    return sorted(job.begun()[before:])


def as_first_release(out):
    rows, info = pq.read_table(out / "rows.parquet"), json.loads((out / "run.json").read_text())
    metadata = {key: value for key, value in rows.schema.metadata.items() if key != RECIPE_KEY}
    rows = rows.select([name for name in rows.column_names if name != WRITTEN])
    pq.write_table(rows.replace_schema_metadata(metadata), out / "rows.parquet")
    (out / "run.json").write_text(
        json.dumps({k: v for k, v in info.items() if k not in ("folder", "inputs")})
    )


def write(file, text):
    file.write_text(text)
    os.utime(file, (later := file.stat().st_mtime + 1, later))


@pytest.fixture
def later_release(monkeypatch):
    """It cuts shorter, says `$3` otherwise, and leaves a word in capitals to the rules."""
    start, say, readings = segments.Segmenter.__init__, spoken.SpokenForm.say, lexicon.Lexicon.readings

    def install():
        monkeypatch.setattr(segments.Segmenter, "__init__", lambda s, **k: start(s, **k | {"limit": 50}))
        monkeypatch.setattr(
            spoken.SpokenForm, "say", lambda *a, **k: say(*a, **k).replace("dollars", "bucks")
        )
        monkeypatch.setattr(
            lexicon.Lexicon,
            "readings",
            lambda self, text: (r for r in readings(self, text) if not text[r.start : r.end].isupper()),
        )

    return install


@pytest.mark.parametrize("first_release", [False, True])
@pytest.mark.parametrize("first", ["resume", "text", "lexicon"])
@pytest.mark.parametrize("name", ["tale.md", "rows.tsv"])
def test_only_the_users_edits_remake_rows_until_replan(
    job, tmp_path, later_release, name, first, first_release
):
    job.manifest, words = tmp_path / name, tmp_path / "words.txt"
    story = STORY if name == "tale.md" else "text\n" + STORY.replace("# ", "").replace("\n\n", "\n")
    job.manifest.write_text(story)
    words.write_text("Keighley = Keethlee\nquay = key\n")
    job.run("--lexicon", words, "--spoken-form", "--language", "en")
    if first_release:
        as_first_release(job.out)
    later_release()
    if first == "resume":
        assert made_by(job) == []
        assert ("--replan" in job.said) == (name == "tale.md")
    elif first == "text":
        write(job.manifest, story.replace("dawn", "dusk for $2"))
        assert made_by(job) == ["The boat left the key at dusk for two bucks."]
    else:
        write(words, "Keighley = Keethlee\nBelvoir = Beever\n")
        remade = [text for text in made_by(job) if not (first_release and "mill" in text)]
        assert remade == ["Beever lay ahead of us, over the hill.", "The boat left the quay at dawn."]
    assert made_by(job) == []
    assert any("three bucks" in text for text in made_by(job, "--replan"))
    assert made_by(job) == [] and "--replan" not in job.said


def test_the_first_releases_plurals_stay_when_its_lexicon_is_saved_again(job, tmp_path, monkeypatch):
    job.write(["The Keighleys came."], language=["en"])
    (words := tmp_path / "words.txt").write_text(entry := "Keighley = Keethlee\n")
    with monkeypatch.context() as first_release:
        first_release.setattr(lexicon, "_plurals", lambda written: [])
        job.run("--lexicon", words)
    as_first_release(job.out)
    write(words, entry)
    assert made_by(job) == []
    assert made_by(job, "--replan") == ["The Keethlees came."]


def test_a_spoken_cell_is_followed_when_it_is_written_changed_and_emptied(job):
    for cell, said in [(None, "two dollars"), ("a couple", "a couple"), ("a pair", "a pair"), (None, None)]:
        job.write(["$2", "$4"], spoken=[cell, None], language=["en"] * 2)
        assert made_by(job, "--spoken-form")[-1:] == [said] * bool(said)
    assert job.results()[0]["spoken"] == "two dollars" and WRITTEN not in job.results()[0]


def test_a_held_book_still_follows_its_voices_and_its_cast(job, tmp_path):
    (book := tmp_path / "tale.md").write_text('"Come in out of the rain," she said to the boy.\n')
    job.manifest = book
    job.run("--dialogue-voice", "serena", "--voice", "serena")
    assert made_by(job, "--voice", "ryan", "--redo-changed") == ["she said to the boy."]
    assert made_by(job, "--voice", "default", "--redo-changed") == ["she said to the boy."]
    (cast := tmp_path / "cast.toml").write_text('[cast]\nvoices = ["ryan", "serena"]\ntakes = 2\n')
    job.run("--cast", cast)
    assert made_by(job) == [] and len(job.results()) == 4


@pytest.mark.parametrize("name", ["tale.md", "rows.tsv"])
def test_a_row_keeps_its_take_when_its_sentence_is_added_earlier(job, tmp_path, name):
    story = STORY if name == "tale.md" else f"text\n{STORY}"
    (book := tmp_path / name).write_text(story)
    job.manifest = book
    job.run()
    [id] = [row["id"] for row in job.results() if row["text"] == AGAIN]
    quire("redo", job.out, id, "--device", "cpu", engine=job.engine())
    book.write_text(story.replace("We stopped", f"{AGAIN}\n\nWe stopped"))
    for flags, made in (([], [AGAIN]), ([], []), (["--replan"], [])):
        assert made_by(job, *flags) == made
        rows = [(r["id"] == id, r["attempts"]) for r in job.results() if r["text"] == AGAIN]
        assert rows == [(False, 1), (True, 2)]
    book.write_text(story.replace("We stopped", f"{AGAIN}\n\nWe stopped").replace("dawn", "dusk"))
    assert len(made_by(job)) == 1
    book.write_text(story)
    assert made_by(job) == [] and [r["id"] for r in job.results() if r["text"] == AGAIN] == [id]


def test_another_book_is_refused_a_folder_and_another_draft_is_not(job, tmp_path):
    other = "# Chapter 1\n\nIt rained.\n\n# Chapter 2\n\nThen it was fine for a week.\n"
    for number, (text, code) in enumerate([(STORY, 0), (other, 2), (STORY.replace("dawn", "dusk"), 0)]):
        job.manifest = tmp_path / f"v{number}/book.md"
        job.manifest.parent.mkdir()
        job.manifest.write_text(text)
        assert ("would be left out" in job.run("--language", "en", code=code)) == bool(code)
