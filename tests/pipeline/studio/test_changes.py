"""Where each change is kept, what it remakes, and that it survives and can be undone."""

import json

import pytest

from pipeline.books.lexicon_edits import entries_of, set_entry
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.manifest.encoding import TextDecoder
from pipeline.store import RunFolder
from pipeline.studio import cast, cells, finding, listening, names, planning, sound, speaking, takes
from pipeline.studio.undo import redo, undo
from scripts.benchmark import made_up_run
from scripts.stitched_run import stitch_run
from tests.pipeline.books.test_characters import STORY, Project, change
from tests.pipeline.run.helpers import MANIFESTS, quire
from tests.pipeline.run.in_process import Script


def heard(job):
    return [(row["id"], row["audio_path"], row["pause_after"]) for row in job.results()]


def made_by(job, action):
    before = len(job.begun())
    action()
    return job.begun()[before:]


def edit(seat, words, **new):
    line = seat.line(words)
    return seat(cells.edit_line, line["id"], new, {name: line[name] for name in ("text", *new)})


@pytest.mark.parametrize("source", ["book", "plan"])
def test_every_change_survives_a_run_and_a_new_draft_and_is_undone(job, sit, tmp_path, source):
    project = Project(tmp_path)
    if source == "plan":
        (tmp_path / "words.txt").write_text("# Mine\nferry = fairy\n")
        project.plan("--lexicon", tmp_path / "words.txt")
    job.manifest = project.file if source == "plan" else project.book
    job.run(*["--characters"] * (source == "book"))
    seat, before = sit(), heard(job)

    made = made_by(job, lambda: edit(seat, "Mind the step", spoken="Mind it, Hale.", pause_after=3))
    assert made == ["Mind it, Hale."]
    made = made_by(job, lambda: seat(names.respell, "Hale", "Hail"))
    assert made and all("Hail" in text for text in made)
    assert ("Mind it, Hail." in made) == (source == "book")  # An update keeps a plan's own spoken text.
    assert made_by(job, lambda: seat(planning.add_credits, opening="Here is {title}."))[-1].startswith(
        "Here is"
    )
    if source == "book":  # The browser's test has these for a plan.
        edit(seat, "row you", character="Ann", voice="dialogue")
        seat(cast.recast, "narrator", False, "serena")
        assert [seat.line(words)["voice"] for words in ("row you", "asked Ann")] == ["serena", "narrator"]
        assert cast.list_parts(seat.desk)["parts"][0]["voice"] == "serena"
    assert seat.desk.stale() == ([], [])

    changed = heard(job)
    project.book.write_text(STORY + "\nAt last they all went home.\n")
    if source == "plan":
        project.plan("--update")
    assert made_by(job, job.run) == ["At last they all went home."]
    assert heard(job)[:-3] == changed[:-2]

    seat = sit()
    made = made_by(job, lambda: [seat(undo) for _ in seat.desk.notes.history.value])
    assert made == ["At last they all went home."] * (source == "book")  # The first narrator never said it.
    assert heard(job)[:-2] == before[:-1]
    with pytest.raises(Refusal, match="nothing to undo"):
        seat(undo)
    if source == "plan":
        assert (tmp_path / "words.txt").read_text() == "# Mine\nferry = fairy\n"


def test_an_edit_in_a_spreadsheet_is_never_overwritten(job, sit, tmp_path):
    project = Project(tmp_path)
    project.plan()
    job.manifest = project.file
    job.run()
    seat = sit()
    shown = seat.line("Mind the step")
    project.edit("Mind the step", spoken="Theirs.")
    project.edit("row you", pause_after=9)
    with pytest.raises(Refusal, match="changed elsewhere"):
        seat(cells.edit_line, shown["id"], {"spoken": "Ours."}, shown)
    edit(seat, "Mind the step", pause_after=2)
    assert (seat.line("Mind the step")["spoken"], seat.line("row you")["pause_after"]) == ("Theirs.", 9)
    project.edit("Mind the step", pause_after=4)
    with pytest.raises(Refusal, match="in the meantime"):
        seat(undo)

    saved = project.file.read_bytes()
    (lock := tmp_path / f".~lock.{project.file.name}#").touch()
    with pytest.raises(Refusal, match="open in a spreadsheet"):
        edit(seat, "row you", pause_after=1)
    assert project.file.read_bytes() == saved
    lock.unlink()
    with pytest.raises(Refusal, match="no voice 'nobody'"):
        edit(seat, "row you", voice="nobody")
    assert seat.line("row you")["voice"] == "default" and not job.run().count("nobody")


def test_a_list_without_ids_keeps_its_file_and_an_edit_ends_with_its_text(job, sit, tmp_path):
    job.manifest = tmp_path / "rows.csv"
    job.manifest.write_text(written := "text\nGood morning.\nGood night.\n")
    job.run()
    seat = sit()
    edit(seat, "morning", spoken="Morning.", voice="serena")
    seat(cast.recast, "default", False, "ryan")
    assert [(row["spoken"], row["voice"]) for row in job.results()] == [
        ("Morning.", "serena"),
        (None, "ryan"),
    ]
    assert job.manifest.read_text() == written and made_by(job, job.run) == []
    assert "_quire_unedited" not in job.results()[0]
    edit(seat, "night", pause_after=2)
    edit(seat, "night", pause_after=None)
    seat(undo)
    assert seat.line("night")["pause_after"] == 2
    change(job.manifest, "Good morning", "Good day")
    assert "edits.json is not used" in job.run()


def test_takes_on_offer_change_nothing_until_one_is_heard_and_chosen(scripted, sit):
    scripted.write(["Good.", "Doubtful.", "Bad."])
    scripted.follow(Script({"Doubtful.": [0.95, 0.97], "Bad.": [2, 3, 4]}), code=1)
    seat, before = sit(Script({"Bad.": [5, 0.2, 0.3]}, stretch=500)), scripted.results()
    ranked = [finding.next_doubt(seat.desk.index(), after, rank) for after, rank in ((0, 0), (2, 1), (1, 2))]
    assert [(found["line"]["text"], found["doubts"]) for found in ranked] == [
        ("Bad.", 2),
        ("Doubtful.", 2),
        ("Good.", 2),
    ]

    def state():
        return [(row["status"], row["audio_path"]) for row in scripted.results()]

    first = state()
    for row in before:
        seat(takes.retake, row["id"])
    assert state() == first and RunFolder.open(scripted.out).tally().doubtful == 1
    id = before[2]["id"]
    offered = takes.describe_takes(seat.desk, id)[3:]
    assert [bool(take["error"]) for take in offered] == [True, False, False]
    with pytest.raises(Refusal, match="Hear take 5"):
        seat(takes.choose, id, 5)
    listening.note_heard(seat.desk, id, offered[1]["name"])
    seat(takes.choose, id, 5)
    scripted.follow(script := Script())
    assert state()[2][0] == "ok" and not script.requests
    seat(undo)
    assert state() == first and len(takes.describe_takes(seat.desk, id)) == 6
    seat(redo, 1)
    assert state()[2][0] == "ok"
    seat(undo)
    assert "Spoke 1 line" in seat(speaking.speak_missing)["message"]
    with pytest.raises(Refusal, match="in the meantime"):
        seat(redo, 1)


def test_a_packed_run_plays_and_takes_retakes(job, sit):
    job.write(["One.", "Two."])
    job.run("--pack")
    seat = sit()
    id = seat.line("Two.")["id"]
    seat(takes.retake, id)
    assert [take["in_use"] for take in takes.describe_takes(seat.desk, id)] == [True, False, False, False]
    assert sound.of_take(seat.desk, id, 1).start > 0 and sound.of_line(seat.desk, id).wav.startswith(b"RIFF")
    assert made_by(job, job.run) == [] and "4 " in quire("takes", job.out, id)


PLS = '<lexicon xmlns="http://www.w3.org/2005/01/pronunciation-lexicon"><!-- kept -->'


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", "# kept\r\nZoë = Zo-ee\r\n".encode()),
        ("a.csv", "Notes;Word;Say as\nkept;Zoë;Zo-ee\n".encode("cp1252")),
        ("a.tsv", "# kept\nZoë\tZo-ee".encode("utf-16")),
        ("a.json", json.dumps({"Zoë": "Zo-ee", "kept": "kept"}).encode()),
        ("a.pls", f"{PLS}<lexeme><grapheme>Zoë</grapheme><alias>Zo-ee</alias></lexeme></lexicon>".encode()),
    ],
)
def test_a_lexicon_of_any_format_takes_an_entry_and_keeps_the_rest(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    file, decoder = locate(tmp_path / name), TextDecoder("cp1252")
    before, odd = entries_of(file, decoder), 'a; "b", <c> = d'
    set_entry(file, "Dr. No", odd, decoder)
    set_entry(file, "Zoë", "Zoh", decoder)
    assert entries_of(file, decoder) == before | {"Zoë": "Zoh", "Dr. No": odd}
    set_entry(file, "Dr. No", None, decoder)
    assert entries_of(file, decoder) == before | {"Zoë": "Zoh"} and b"kept" in file.read_bytes()


def test_a_respelling_is_no_formula_in_a_spreadsheet(tmp_path):
    (tmp_path / "a.csv").write_text("Zoë,Zo-ee\n")
    set_entry(file := locate(tmp_path / "a.csv"), "@ann", "=SUM(A1)", TextDecoder())
    assert file.read_bytes().endswith(b"\n @ann, =SUM(A1)\n")
    assert entries_of(file, TextDecoder())["@ann"] == "=SUM(A1)"


def test_what_else_a_producers_files_hold_is_not_lost(job, sit, tmp_path):
    job.manifest = tmp_path / "rows.csv"
    job.manifest.write_text(first := "ID;Text;Voice\n1;Good night.;anna\n")
    entry = "<lexeme><grapheme>night</grapheme><alias>nite</alias></lexeme>"
    (lexicon := tmp_path / "a.pls").write_text(pls := f"{PLS}{entry}</lexicon>")
    (voices := tmp_path / "a.toml").write_text('[voices.anna]\npreset = "serena"\nlanguage = "de"\n')
    job.run("--lexicon", lexicon, "--voices", voices)
    seat = sit()
    seat(names.respell, "night", "")
    assert lexicon.read_text() == pls and seat.line("night")["spoken"] is None
    seat(cast.recast, "anna", False, "ryan")
    assert voices.read_text() == '[voices.anna]\npreset = "ryan"\nlanguage = "de"\n'

    edit(seat, "night", pause_after=1)
    edit(seat, "night", pause_after=2)
    job.manifest.write_text(second := job.manifest.read_text() + "# To do: the morning\n")
    edit(seat, "night", pause_after=3)
    assert {copy.read_text() for copy in (tmp_path / ".quire").glob("rows*.csv")} == {first, second}


def test_a_large_run_pages_across_its_row_groups(job, sit):
    made_up_run.write(job.out, 33_000)
    desk = sit().desk
    page = listening.page(desk, id="32770")
    assert [line["id"] for line in page["lines"]] == list(map(str, range(32_600, 32_800)))
    assert listening.page(desk, at=32_800, audible=True)["at"] == 32_801  # Every hundredth has failed.
    assert [line["at"] for line in finding.search(desk.index(), "32999")["lines"]] == [32_999]
    assert listening.chapters(desk)["chapters"][0]["spoken"] == 32_670


def test_without_a_key_it_serves_only_this_machine(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.cli.serve._bind", lambda *_: pytest.fail("It would have listened."))
    monkeypatch.delenv("QUIRE_API_KEY", raising=False)
    stitch_run(tmp_path / "run", [{"text": "Words."}])
    assert "needs an API key" in quire("studio", tmp_path / "run", "--host", "0.0.0.0", code=2)


def test_a_run_whose_manifest_is_gone_still_takes_a_recording(job, sit):
    job.write(["One."])
    job.run()
    job.manifest.unlink()
    seat = sit()
    with pytest.raises(Refusal, match="is gone"):
        seat(takes.retake, job.ids[0])
    assert seat(takes.upload, job.ids[0], "mine.ogg", (MANIFESTS / "martha.ogg").read_bytes())["take"] == 2


def test_a_sample_stays_one_and_a_long_job_can_be_stopped(job, sit, tmp_path, monkeypatch):
    job.manifest = Project(tmp_path).book
    job.run("--chapters", "2")
    assert made_by(job, lambda: job.run("--chapters", "2", "--pause-chapter", "7")) == []
    seat = sit()
    assert seat.line("We have come")["pause_after"] == 7
    assert made_by(job, lambda: seat(names.respell, "Hale", "Hail")) == [
        "“We have come for the fair,” said Mister Hail."
    ]
    monkeypatch.setattr(seat.desk, "report", lambda label, share=None: not share)
    assert "Stopped, with" in seat(speaking.speak_missing)["message"]
    assert RunFolder.open(job.out).counts()["pending"]
