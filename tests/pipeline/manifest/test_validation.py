from pathlib import Path

import pyarrow as pa
import pytest
from click.testing import CliRunner

from pipeline.cli import main
from pipeline.errors import Refusal
from pipeline.manifest import Metadata, Voices, open_manifest, validate, write_manifest

EXAMPLES = Path(__file__).parents[3] / "manifests"


def check(path, model="qwen3-1.7b", **options):
    return validate(open_manifest(path), model=model, **options)


def assert_lines(findings, *expected):
    lines = findings.lines()
    assert len(lines) == len(expected), lines
    for line, (place, words) in zip(lines, expected, strict=True):
        assert line.startswith(f"m.parquet, {place}: ") and words in line, line


def test_every_problem_is_reported_at_once(tmp_path, clip):
    clip("good.wav"), clip("silent.wav", level=0), clip("short.wav", seconds=0.3)
    rows = [
        {"id": "a", "ref_audio": "good.wav", "ref_text": "A few words."},
        {"id": "a"},
        {"voice": "bob"},
        {"voice": "Bob"},
        {"language": "klingon"},
        {"language": "sv"},
        {"seed": "many"},
        {"top_p": 1.5},
        {"min_seconds": 5, "max_seconds": 2},
        {"pause_after": -1},
        {"ref_text": "No clip."},
        {"ref_audio": "gone.wav"},
        {"ref_audio": "silent.wav"},
        {"ref_audio": "short.wav"},
        {"ref_audio": "good.wav", "ref_text": "word " * 100},
        {"ref_audio": "good.wav", "instruct": "Whisper."},
        {"voice": "nobody", "top_p": 9, "skip": "a note"},
    ]
    write_manifest(pa.table(pa.array([{"text": "Hello."} | row for row in rows])), tmp_path / "m.parquet")
    findings = check(tmp_path / "m.parquet")
    assert_lines(
        findings,
        ("row 2", "The id 'a' is also that of row 1."),
        ("rows 3-4", "has no voice 'bob'"),
        ("row 5", "Unknown language 'klingon'"),
        ("row 6", "does not speak 'sv'"),
        ("row 7", "seed must be a plain number"),
        ("row 8", "top_p must be from 0 to 1"),
        ("row 9", "min_seconds is above max_seconds"),
        ("row 10", "pause_after must be 0 to 600"),
        ("row 11", "ref_text needs the clip"),
        ("row 12", "No such file"),
        ("row 13", "it is silent"),
        ("row 14", "it lasts 0.30 s"),
        ("row 15", "transcript is too long"),
        ("row 16", "no `instruct` with a cloned voice"),
    )
    with pytest.raises(Refusal, match="15 problems"):
        findings.refuse()


def test_a_row_that_the_model_cannot_speak_names_one_that_can(save, clip):
    path = save(text=["a", "b"], voice=["ryan", None], ref_audio=[None, clip("c.wav").read_bytes()])
    assert_lines(check(path, "qwen3-1.7b-custom"), ("row 2", "Qwen/Qwen3-TTS-12Hz-1.7B-Base can"))
    assert_lines(
        check(path, "omnivoice"), ("row 1", "CustomVoice has it"), ("row 2", "needs a clip's transcript")
    )
    findings = check(path)
    assert (findings.problem_count, findings.kinds) == (0, {"preset": 1, "clone": 1})


def test_ids_repeated_across_batches_and_files_are_found(tmp_path, save):
    save("set/a.parquet", id=range(9000), text=["a"] * 9000)
    save("set/b.parquet", id=["x", "8500"], text=["a"] * 2)
    assert check(tmp_path / "set").lines() == [
        "b.parquet, row 2: The id '8500' is also that of a.parquet, row 8501."
    ]


def test_a_flood_of_problems_makes_a_short_refusal(save):
    path = save(text=["a"] * 600, voice=["bob", "ryan"] * 200 + [f"v{n}" for n in range(200)])
    with pytest.raises(
        Refusal, match=r"(?s)400 problems.*rows 1, 3, .* 99 and 150 more.*and 181 more"
    ) as refusal:
        check(path).refuse()
    assert len(str(refusal.value).splitlines()) == 22


def test_the_default_model_follows_the_language(tmp_path, save, monkeypatch):
    monkeypatch.setattr("engine.catalog.choice.count_cards", lambda: 0)
    findings = check(save(text=["a", "b"], language=["English", "de"], skip=[None, "note"]), None)
    assert findings.model == "en_US-ljspeech-medium" and "No NVIDIA card" in findings.notice
    assert check(save(text=["a"], language=["de"]), None, cluster=True).model == "qwen3-1.7b"
    write_manifest(pa.table({"text": ["a"]}), tmp_path / "m.parquet", metadata=Metadata(language="de"))
    assert_lines(check(tmp_path / "m.parquet", "piper"), ("row 1", "does not speak 'de'"))


def test_columns_that_do_nothing_are_pointed_out(save):
    assert check(save(text=["a"], langauge=["de"], duration=[2], topic=["x"])).warnings == [
        "Qwen3-TTS-12Hz-1.7B-CustomVoice ignores the column 'duration'.",
        "The column 'langauge' is only passed through. To use it, add --column language=langauge.",
    ]


def test_damaged_text_and_an_idle_manifest_are_pointed_out(save):
    assert check(save(text=["a\tb\n", "\x1b[32mb", "caf\ufffd"])).warnings == [
        "m.parquet, rows 2-3: the text has control codes or damaged characters."
    ]
    assert check(save(text=[""])).warnings == ["The manifest has no row to speak."]


def test_the_command_lists_problems_and_exits_with_2(save):
    path = save(line=["a", "b", ""], voice=["ryan", "bob", None])
    arguments = ["validate", str(path), "--model", "qwen3", "--column", "text=line"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 2 and result.stdout.startswith("m.parquet, row 2: ")
    result = CliRunner().invoke(main, [*arguments, "--column", "voice="])
    assert result.exit_code == 0 and "To speak: 2 (2 characters). Skipped: 1." in result.stdout


@pytest.mark.parametrize("model", ["piper", "qwen3-0.6b-base", "qwen3-1.7b", "omnivoice"])
def test_the_example_book_suits_every_model(model):
    findings = check(EXAMPLES / "book.parquet", model)
    assert findings.lines() == [] and findings.rows > 20


def test_the_example_with_several_voices_is_valid():
    findings = check(EXAMPLES / "voices.csv", voices=Voices.load(EXAMPLES / "voices.toml"))
    assert findings.lines() == [] and set(findings.kinds) == {"preset", "clone", "design"}


def test_false_in_a_spreadsheets_language_skips_nothing_and_an_unknown_word_is_named(save):
    words = [
        "FALSCH",
        "FAUX",
        " ЛОЖЬ ",
        "FAŁSZ",
        "YANLIŞ",
        "WAHR",
        "licence",
        "EPÄTOSI",
        "keep",
        "VÄÄR",
        "VÄÄR",
    ]
    findings = validate(open_manifest(save(text=["Hello."] * len(words), skip=words)), model="qwen3")
    assert findings.skipped == {"marked in the manifest": 1, "licence": 1, "keep": 1, "VÄÄR": 2}
    [warning] = findings.warnings
    assert "'VÄÄR' (2), 'keep' (1)." in warning
