"""`plan -o PLAN` and `--update` lose no edit."""

import csv
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.books.plans.sheet import read_sheet
from pipeline.books.plans.words import correct_parts, merge_words
from pipeline.files import locate
from pipeline.manifest import open_manifest, rows, write_manifest
from pipeline.manifest.encoding import TextDecoder
from tests.pipeline.run.helpers import quire

AGAIN = "She shut the door behind her."
BOOK = f"""# Chapter 1

The ferry left at 6 in the morning. Nobody waved from the quay at Keighley. The gulls had all gone inland.

“We shall be late for the fair,” said Ann. The captain did not answer her at all.

# Chapter 2

It rained for the whole of that week. {AGAIN} The café on the square stayed dark.

Then the bells of the old church rang out. Every child in the town ran to look.
"""
FORMATS = ["parquet", "csv", "tsv", "jsonl"]


class Project:
    def __init__(self, folder, suffix, recorded):
        self.book, self.plan, self.recorded = folder / "book.md", folder / f"plan.{suffix}", recorded

    def start(self, *flags):
        self.command(BOOK, *flags)
        if not self.recorded:  # As the first release left it.
            shutil.rmtree(self.plan.parent / ".quire")
        return self

    def command(self, text, *flags, code=0):
        self.book.write_text(text)
        return quire("plan", self.book, "-o", self.plan, *flags, code=code)

    def cells(self):
        return read_sheet(locate(self.plan), TextDecoder()).rows

    def row(self, words):
        [row] = [row for row in self.cells() if words in row["text"]]
        return row

    def save(self, cells):
        names = dict.fromkeys(name for row in cells for name in row)
        table = pa.table({name: [row.get(name) for row in cells] for name in names})
        write_manifest(table, self.plan, metadata=open_manifest(self.plan).metadata)

    def edit(self, words, **edits):
        self.save([row | edits if words in row["text"] else row for row in self.cells()])

    def delete(self, words):
        self.save([row for row in self.cells() if words not in row["text"]])

    def add(self, after, **row):
        self.save([new for old in self.cells() for new in [old, *[row] * (after in old["text"])]])

    def said(self):
        return [
            (row.id, row.say, row.voice)
            for batch in open_manifest(self.plan).batches()
            for row in rows(batch)
        ]


@pytest.fixture(params=[True, False], ids=["recorded", "first-release"])
def project(request, tmp_path):
    return lambda suffix="csv", *flags: Project(tmp_path, suffix, request.param).start(*flags)


EDITS = {
    "`voice`": lambda p: p.edit("late for", voice="ann"),
    "`pause_after`": lambda p: p.edit("Nobody", pause_after=0.7),
    "`skip`": lambda p: p.edit("gulls", skip="cut"),
    "`spoken`": lambda p: p.edit("Nobody", spoken="Nobody waved from the key at Keethlee."),
    "`text`": lambda p: p.edit("captain", text="The captain did not answer."),
    "`note`": lambda p: p.edit("bells", note="louder"),
    "`chapter_title`": lambda p: p.edit("Chapter 2", chapter_title="Rain"),
    "added": lambda p: p.add("inland", text="A bell rings.", chapter=1),
    "deleted": lambda p: p.delete(AGAIN),
    "moved": lambda p: p.save([(cells := p.cells())[0], cells[2], cells[1], *cells[3:]]),
}
REVISED = BOOK.replace("whole of that week", "rest of that week")


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("text", [BOOK, REVISED], ids=["same", "revised"])
def test_an_edited_plan_is_not_replaced_and_an_update_keeps_the_edit(project, edit, text):
    p = project()
    EDITS[edit](p)
    before, cells = p.plan.read_bytes(), p.cells()
    refusal = p.command(text, code=2)
    assert edit in refusal and "--update" in refusal and p.plan.read_bytes() == before
    assert "Every edit was carried over" in p.command(text, "--update")
    names = cells[0].keys() - {"source_start", "source_end", "spoken_key"}
    for old, new in zip(cells, p.cells(), strict=True):
        old["text"] = old["text"].replace("whole of", "rest of" if text is REVISED else "whole of")
        assert {name: old[name] for name in names} == {name: new[name] for name in names}
    assert edit in p.command(text, code=2)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_is_replaced_while_unedited_and_updated_after(project, suffix):
    p = project(suffix)
    p.command(REVISED.replace("inland.", "inland. So had the crows and the rooks."), "--max-chars", 60)
    assert p.row("crows")
    p.edit("ferry", voice="ann", pause_after=3.0, mood="calm")
    p.command(BOOK, code=2)
    assert "'The ferry left at 6 in the morning.' → 'The ferry left at 7" in p.command(
        BOOK.replace("at 6", "at 7"), "--update"
    )
    row = p.row("ferry")
    assert (row["voice"], row["pause_after"], row["mood"]) == ("ann", 3.0, "calm") and "seven" in row[
        "spoken"
    ]


def test_saving_in_a_spreadsheet_is_no_edit(project):
    p = project()
    with p.plan.open(encoding="utf-8-sig", newline="") as file:
        cells = [[cell.replace("0.", "0,") for cell in row] + ["", ""] for row in csv.reader(file)]
    for row in cells[1:]:
        row[cells[0].index("skip")] = "FALSCH"
    with p.plan.open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";", quoting=csv.QUOTE_ALL).writerows([*cells, [""] * len(cells[0])])
    p.command(REVISED)
    assert p.row("rest of")


def test_parquet_that_lost_its_metadata_is_still_known(project):
    p = project("parquet")
    p.edit("late for", voice="ann")
    pq.write_table(pq.read_table(p.plan).replace_schema_metadata(), p.plan)
    p.command(REVISED, "--update")
    assert p.row("late for")["voice"] == "ann" and open_manifest(p.plan).metadata.language == "en"


@pytest.mark.parametrize("content", [b"text\nMy own line.\n", b"name,age\nAnn,3\n", b"\x89PNG\0\0\x01"])
@pytest.mark.parametrize("flags", [(), ("--update",)])
def test_no_other_file_is_replaced(project, content, flags):
    p = project()
    p.plan.write_bytes(content)
    assert "is there already" in p.command(BOOK, *flags, code=2) and p.plan.read_bytes() == content


def test_nor_is_another_files_metadata(project, tmp_path):
    p = project()
    about = tmp_path / "plan.meta.json"
    about.write_text(json.dumps(json.loads(about.read_text()) | {"title": "Mine"}))
    assert "belongs to another" in quire("plan", p.book, "-o", tmp_path / "plan.tsv", code=2)
    p.command(REVISED, "--update")
    assert open_manifest(p.plan).metadata.title == "Mine"


@pytest.mark.parametrize("flags", [(), ("--update",)])
def test_a_row_keeps_its_id_when_its_sentence_is_added_earlier(project, flags):
    p = project()
    before = p.said()
    p.command(BOOK.replace("inland.", f"inland. {AGAIN}"), *flags)
    after = p.said()
    assert after[4][1] == AGAIN and after[:4] + after[5:] == before
    assert len({id for id, *_ in after}) == len(after)


def test_edits_meet_corrections_or_are_named(project):
    p = project()
    p.edit("Nobody", spoken="Nobody waved from the quay at Keethlee.")
    p.edit("captain", text="The captain did not answer Ann at all.", voice="tom")
    p.edit("bells", voice="bell")
    text = BOOK.replace("Nobody", "No one").replace("answer her", "answer them")
    output = p.command(text.replace("Then the bells of the old church rang out. ", ""), "--update")
    assert "`voice` = 'bell', because the draft no longer has" in output
    assert "did not answer Ann at all.', because the draft changes th" in output
    assert (p.row("captain")["text"], p.row("captain")["voice"]) == (
        "The captain did not answer them at all.",
        "tom",
    )
    assert p.row("No one")["spoken"] == "No one waved from the quay at Keethlee."


def test_copies_are_never_overwritten_and_one_can_be_put_back(project, tmp_path):
    p = project()
    p.edit("gulls", voice="gull")
    first, longer = p.plan.read_bytes(), BOOK + "\nAnd that was the end of the rain.\n"
    p.command(longer, "--update")
    second, said = p.plan.read_bytes(), p.said()
    p.command(REVISED, "--update")
    assert [(tmp_path / f"plan.old-{n}.csv").read_bytes() for n in (1, 2)] == [first, second]
    for suffix in ("csv", "meta.json"):
        shutil.copy(tmp_path / f"plan.old-1.{suffix}", tmp_path / f"plan.{suffix}")
    p.command(longer, "--update")
    assert p.said() == said


def test_an_update_keeps_the_options_and_takes_up_a_changed_lexicon(project, tmp_path):
    (lexicon := tmp_path / "say.txt").write_text("Keighley = Keethlee\n")
    p = project("csv", "--dialogue-voice", "ann", "--lexicon", lexicon)
    before = p.said()
    p.command(BOOK, "--update")
    assert p.said() == before
    lexicon.write_text("Keighley = Keethlee\ngulls = gulz\n")
    p.command(BOOK + "\n“Where is the ferry now?” he asked them all.\n", "--update", "--lexicon", lexicon)
    assert "gulz" in p.row("gulls")["spoken"] and p.row("Where is")["voice"] == "ann"


def test_a_lexicon_that_has_moved_is_asked_for(tmp_path):
    (lexicon := tmp_path / "say.txt").write_text("Keighley = Keethlee\n")
    p = Project(tmp_path, "csv", recorded=True).start("--lexicon", lexicon)
    moved = lexicon.rename(tmp_path / "words.txt")
    assert "planned with the lexicon" in p.command(REVISED, "--update", code=2)
    assert "1 changed" in p.command(REVISED, "--update", "--lexicon", moved)


def test_unchanged_text_keeps_its_rows_until_asked(tmp_path):
    p = Project(tmp_path, "csv", recorded=False).start("--max-chars", 40)
    p.save([row | {"voice": "tom"} for row in p.cells()])
    before = p.said()
    assert "--replan would" in p.command(BOOK, "--update") and p.said() == before
    assert "Every edit" in p.command(BOOK, "--update", "--replan")
    assert len(p.said()) < len(before) and {voice for *_, voice in p.said()} == {"tom"}


def test_added_rows_follow_their_chapter_and_are_not_doubled(project):
    p = project()
    p.add("dark", text="A dog barks far away.", chapter=2)
    p.add("inland", text="So had the crows and the rooks.", chapter=1, voice="crow")
    made = {id for id, *_ in p.said()}
    text = BOOK.replace("# Chapter 2", "# Interlude\n\nNothing happened for some time.\n\n# Chapter 2")
    p.command(text.replace("inland.", "inland. So had the crows and the rooks."), "--update")
    assert p.row("dog barks")["chapter"] == p.row("dark")["chapter"] == 3
    assert p.row("crows")["voice"] == "crow" and made < {id for id, *_ in p.said()}


def test_another_book_is_no_update(project):
    other = "# Owls\n\nOwls hunt by night, over open fields. Their feathers make no sound whatever.\n"
    assert "another book" in project().command(other, "--update", code=2)


def test_words_merge_only_where_they_do_not_meet():
    assert merge_words("a b c", "A b c", "a b C") == "A b C"
    assert merge_words("a b c", "a B c", "a B c") == "a B c"
    assert merge_words("a b c", "a B c", "a x c") is None
    assert merge_words("雨が降る。", "あめが降る。", "雨が止む。") == "あめが止む。"


def test_a_plan_that_is_put_back_without_its_metadata_takes_the_new_draft_again(tmp_path):
    p = Project(tmp_path, "csv", recorded=True).start()
    p.edit("gulls", voice="gull")
    text = REVISED.replace("The ferry left at 6 in the morning. ", "")
    p.command(text, "--update")
    said = p.said()
    shutil.copy(tmp_path / "plan.old-1.csv", p.plan)
    p.command(text, "--update")
    assert p.said() == said


@pytest.mark.parametrize("has_metadata", [True, False])
def test_a_samples_record_is_not_taken_for_that_of_the_whole_plan(tmp_path, has_metadata):
    p = Project(tmp_path, "csv", recorded=False).start()
    if not has_metadata:
        (tmp_path / "plan.meta.json").unlink()
    quire("plan", p.book, "-o", tmp_path / "sample.csv", "--chapters", 1)
    p.command(REVISED, "--update")
    assert p.row("rest of")


def test_a_plan_saved_under_another_name_keeps_its_record(tmp_path):
    p = Project(tmp_path, "csv", recorded=True).start()
    p.delete(AGAIN)
    p.add("inland", text="A bell rings.")
    p.plan = shutil.copy(p.plan, tmp_path / "cast.csv")
    assert "0 added, 1 changed, 0 removed" in p.command(REVISED, "--update")


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("said Ann", "cried Ann", ["“We shall be late for the fair,”", "cried Ann."]),
        ("shall be", "may be", ["“We may be late for the fair,”", "said Ann."]),
        (",” said Ann.", ",” said Ann softly.", ["“We shall be late for the fair,”", "said Ann softly."]),
        (",” said Ann.", ".”", ["“We shall be late for the fair.”"]),
        ("“We shall be late for the fair,” said Ann. ", "", []),
    ],
)
def test_a_row_that_was_cut_for_two_voices_is_corrected_and_heard_once(tmp_path, old, new, parts):
    p = Project(tmp_path, "csv", recorded=True).start()
    p.edit("late for", text="“We shall be late for the fair,”", voice="ann")
    p.add("late for", text="said Ann.", voice="tom", chapter=1)
    output = p.command(BOOK.replace(old, new), "--update")
    assert [(row["text"], row["voice"]) for row in p.cells() if row["voice"]] == list(
        zip(parts, ["ann", "tom"], strict=False)
    )
    assert ("Every edit was carried over" if len(parts) == 2 else "`voice` = 'tom'") in output


@given(
    st.lists(st.text("ab, ”", min_size=1, max_size=6), min_size=2, max_size=3), st.text("abc, ”", max_size=20)
)
@settings(derandomize=True, database=None, deadline=None)
def test_corrected_parts_hold_the_whole_correction(parts, theirs):
    corrected = correct_parts(" ".join(parts), parts, theirs)
    assert corrected is None or "".join(corrected).replace(" ", "") == theirs.replace(" ", "")
