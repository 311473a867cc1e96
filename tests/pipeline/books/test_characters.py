"""`--characters`: the plan's columns, the voices file, and the user's corrections to both."""

import csv
import shutil
import tomllib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.pipeline.run.helpers import quire

STORY = """# Chapter 1

Mr. Hale and his daughter Ann were waiting at the quay when Tom came down the hill.

“Is the ferry late again this morning?” asked Ann.

“It is always late on a Monday,” said Mr. Hale.

“Then we shall miss the whole of the fair.”

“We shall miss nothing that matters, Ann.”

“I could row you both across,” said Tom.

“In that old boat of yours?” said Ann.

“She has never sunk yet,” said Tom.

“Yes.” “Do you?”

# Chapter 2

“Mind the step as you get out,” said Mrs. Crane.

“We have come for the fair,” said Mr. Hale.
"""


class Project:
    def __init__(self, folder):
        self.book, self.file = folder / "book.md", folder / "plan.csv"
        self.voices = folder / "plan.voices.toml"
        self.book.write_text(STORY)

    def plan(self, *flags, code=0):
        return quire("plan", self.book, "-o", self.file, *flags, code=code)

    def rows(self):
        with self.file.open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    def row(self, words):
        return next(row for row in self.rows() if words in row["text"])

    def edit(self, words, **cells):
        rows = [row | cells if words in row["text"] else row for row in self.rows()]
        with self.file.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)

    def cast(self):
        return tomllib.loads(self.voices.read_text())

    def voice_of(self):
        return {name: table["voice"] for name, table in self.cast()["characters"].items()}


def change(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_plan_names_the_speakers_and_proposes_distinct_voices_of_their_gender(project):
    printed = project.plan("--characters", "--model", "qwen3")
    said = {"ferry late": "Ann", "whole of the fair": "Ann", "nothing that": "Mr. Hale", "row you": "Tom"}
    assert {words: project.row(words)["character"] for words in said} == said
    assert [project.row("asked Ann")[name] for name in ("character", "character_guess", "voice")] == [""] * 3
    assert project.row("“Yes.”")["text"] == "“Yes.”" and project.row("“Do you?”")["voice"] == "dialogue"
    assert not any(row["character"] and row["character_guess"] for row in project.rows())
    cast, voices = project.cast(), project.voice_of()
    assert voices == {"Ann": "serena", "Mr. Hale": "aiden", "Tom": "uncle_fu", "Mrs. Crane": "dialogue"}
    assert cast["voices"] == {"narrator": {"preset": "ryan"}, "dialogue": {"preset": "ono_anna"}}
    hale = cast["characters"]["Mr. Hale"]
    assert (hale["gender"], hale["lines"]) == ("male", 3) and hale["sample"] in STORY
    assert "Mr. Hale" in printed and str(project.voices) in printed
    assert "No problems with qwen3." in quire("validate", project.file)


@pytest.mark.parametrize("model", ["qwen3-1.7b-design", "omnivoice"])
def test_a_model_without_presets_gets_descriptions_that_it_takes(project, model):
    project.plan("--characters", "--model", model)
    described = {name: table["description"] for name, table in project.cast()["voices"].items()}
    assert len(set(described.values())) == 5
    assert "woman" in project.voice_of()["Ann"] and "-man-" in project.voice_of()["Tom"]
    assert "No problems" in quire("validate", project.file)


def test_piper_has_three_voices_so_only_the_men_share_one(project):
    project.plan("--characters", "--model", "piper")
    john, cori = "en_US-john-medium", "en_GB-cori-high"
    assert project.voice_of() == {"Ann": cori, "Mr. Hale": john, "Tom": john, "Mrs. Crane": "dialogue"}
    assert "No problems" in quire("validate", project.file)
    assert "--update --model qwen3" in quire("validate", project.file, "--model", "qwen3", code=2)


def test_the_users_clips_go_to_characters_by_their_pitch(project, shared, tmp_path):
    assert "--cast" in project.plan("--characters", "--model", "qwen3-1.7b-base", code=2)
    assert not project.file.exists()
    (tmp_path / "clips").mkdir()
    shutil.copy(shared / "inputs/voices/LJ002-0035.wav", tmp_path / "clips/linda.wav")
    project.plan("--characters", "--model", "qwen3", "--cast", tmp_path / "clips")
    assert [name for name, voice in project.voice_of().items() if voice == "linda"] == ["Ann"]
    assert project.cast()["voices"]["linda"] == {"clip": "clips/linda.wav"}
    assert "No problems" in quire("validate", project.file)


def test_corrections_survive_an_update(project):
    project.plan("--characters", "--model", "qwen3")
    project.edit("“Yes.”", character="Miss Bright")
    project.edit("“Do you?”", character="miss bright")
    project.edit("whole of the fair", character="")
    change(project.voices, 'voice = "serena"', 'voice = "sohee"  # She sounds younger.')
    change(project.voices, 'names = ["Tom"]', 'names = ["Tom", "Thomas"]')
    project.voices.write_text(project.voices.read_text().partition('[characters."Mrs. Crane"]')[0])
    change(project.book, "“Then we shall miss", "“Then we must miss")
    more = (
        "\n“Come along with me,” said Lucy.\n\n“I know the way,” said Thomas.\n\n“Do you now?” said Lucy.\n"
    )
    project.book.write_text(project.book.read_text() + more)
    assert "Every edit was carried over." in project.plan("--update")
    said = {"“Yes.”": "Miss Bright", "we must miss": "", "Come along": "Lucy"}
    assert {words: project.row(words)["character"] for words in said} == said
    voices = project.voice_of()
    assert (voices["Ann"], voices["Lucy"], voices["Miss Bright"]) == ("sohee", "serena", "dialogue")
    assert (
        not {"Thomas", "Mrs. Crane"} & voices.keys() and "# She sounds younger." in project.voices.read_text()
    )

    project.plan("--update", "--model", "piper")
    assert (
        project.voice_of()["Tom"] == "en_US-john-medium" and project.cast()["characters"]["Tom"]["names"][1]
    )
    assert "sohee" in project.voices.with_name("plan.voices.old-1.toml").read_text()


def test_a_correction_outlasts_a_draft_that_agrees_with_it(project):
    project.plan("--characters", "--model", "qwen3")
    project.edit("whole of the fair", character="Tom")
    for text in (STORY.replace("of the fair.”", "of the fair,” said Tom."), STORY):
        project.book.write_text(text)
        project.plan("--update")
        assert project.row("whole of the fair")["character"] == "Tom"


def test_a_character_column_of_numbers_is_kept_and_never_filled_with_names(project):
    project.file = project.file.with_suffix(".parquet")
    project.plan()
    table = pq.read_table(project.file)
    pq.write_table(table.append_column("character", pa.array([7] + [None] * (len(table) - 1))), project.file)
    project.plan("--update")
    assert "Rename it" in project.plan("--update", "--characters", code=2)
    assert pq.read_table(project.file)["character"][0].as_py() == 7


def test_an_edited_plan_without_characters_gains_them(project):
    project.plan()
    project.edit("were waiting", pause_after="3")
    project.plan("--update", "--characters", "--model", "qwen3")
    assert project.row("ferry late")["character"] == "Ann"
    assert float(project.row("were waiting")["pause_after"]) == 3


def test_a_new_plan_replaces_only_a_voices_file_that_nobody_has_edited(project):
    project.plan("--characters", "--model", "qwen3")
    project.plan("--characters", "--model", "piper")
    assert project.cast()["model"] == "piper" and not list(project.file.parent.glob("*.old-*"))
    change(project.voices, 'voice = "en_GB-cori-high"', 'voice = "narrator"')
    project.voices.write_text(project.voices.read_text().partition('[characters."Mrs. Crane"]')[0])
    for _ in range(2):
        project.plan("--characters")
        assert project.voice_of()["Ann"] == "narrator" and "Mrs. Crane" not in project.voice_of()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('names = ["Tom"]', 'names = ["Tom", "ann"]', "is a name of both"),
        ('names = ["Tom"]', 'names = "Tom"', "needs a list"),
        ('voice = "serena"', 'vioce = "serena"', "Did you mean 'voice'?"),
        ('voice = "serena"', "voice = serena", "Cannot read the voices file"),
    ],
)
def test_a_faulty_voices_file_is_refused_and_left_alone(project, old, new, message):
    project.plan("--characters", "--model", "qwen3")
    change(project.voices, old, new)
    before = project.voices.read_bytes(), project.file.read_bytes()
    assert message in project.plan("--update", code=2) and message in quire("validate", project.file, code=2)
    assert (project.voices.read_bytes(), project.file.read_bytes()) == before
