"""A doubtful take costs at most one retake, and never fails its row."""

import itertools
import os
import re

import pyarrow.parquet as pq
import pytest

from tests.pipeline.run.helpers import history, quire, status
from tests.pipeline.run.in_process import Script

PARTS = [f"Part {name} {'goes on and ' * 38}ends." for name in "ABCDEFGHIJ"]


def scores_in(job, path):
    """Of its pieces."""
    return [sample / 100 for sample, _ in itertools.groupby(job.samples(path).tolist()) if sample]


@pytest.mark.parametrize(
    ("takes", "kept", "attempt"),
    [
        ([0.95, 0.2], 0.2, 2),
        ([0.95, 0.92], 0.92, 2),
        ([0.9, 0.97], 0.9, 1),
        ([0.95, 0.95], 0.95, 1),
        ([0.95, 3.0], 0.95, 1),
        ([0.95, "runaway"], 0.95, 1),
        ([0.95, "crash"], 0.95, 1),
        ([2.0, 0.95, 2.0], 0.95, 2),
        ([2.0, 2.0, 0.95], 0.95, 3),
    ],
)
def test_the_better_take_is_the_rows_only_audio(scripted, takes, kept, attempt):
    scripted.write(["One."])
    output = scripted.follow(script := Script({"One.": takes}))
    [row] = scripted.results()
    assert (row["status"], row["error_kind"], row["attempts"]) == ("ok", None, len(takes))
    assert len(script.requests) == len(takes) and row["seed"] == script.requests[attempt - 1].seed
    assert scripted.files("audio") == [row["audio_path"]] and row["audio_path"].endswith(f"-{attempt}.wav")
    assert scores_in(scripted, row["audio_path"]) == [kept] == [pytest.approx(row["check_score"])]
    attempts = [entry["attempts"] for entry in history(scripted.out) if entry["event"] == "take"]
    assert attempts == list(range(1, len(takes) + 1))

    throughput = pq.read_table(scripted.out / "throughput.parquet").to_pydict()
    assert (sum(throughput["rows"]), sum(throughput["audio_s"])) == (1, row["duration_s"])
    assert "Made 1 row(s)" in output and ("1 take(s) are doubtful" in output) == (kept >= 0.9)
    assert status(scripted.out)["doubtful"] == (kept >= 0.9)
    assert "Nothing to make" in scripted.follow(Script())


@pytest.mark.parametrize(("takes", "other"), [([0.95, 0.2], 1), ([0.92, 0.97], 2)])
def test_the_other_take_can_be_accepted_and_is_then_no_doubt(scripted, takes, other):
    scripted.write(["One."])
    scripted.follow(Script({"One.": takes}))
    quire("accept", scripted.out, "row-0", "--attempt", other)
    assert "Nothing to make" in scripted.follow(Script())
    [row] = scripted.results()
    assert (scores_in(scripted, row["audio_path"]), row["attempts"]) == ([takes[other - 1]], 2)
    assert status(scripted.out)["doubtful"] == 0


def test_with_one_attempt_there_is_no_retake_and_no_failure_even_on_a_later_check(scripted):
    scripted.write(["One.", "Zwei."], language=["english", "german"])
    output = scripted.follow(Script({"One.": [0.95]}), "--max-attempts", 1)
    for said in (output, quire("check", scripted.out, "--check", "signal"), quire("status", scripted.out)):
        assert "1 take(s) are doubtful" in said and "1 take(s) are unverified" in said
    assert [(row["status"], row["attempts"]) for row in scripted.results()] == [("ok", 1)] * 2
    quire("report", scripted.out)
    page = (scripted.out / "report.html").read_text()
    assert "1 doubtful, 1 unverified" in page and "doubt: cut_off" in page


def test_a_run_that_is_stopped_before_the_retake_keeps_the_first_take(scripted):
    scripted.write(["One."])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("signal.signal", lambda *_: None)
        scripted.follow(Script({"One.": [0.95, "interrupt"]}), code=130)
    assert "Nothing to make" in scripted.follow(Script({"One.": [5, 5, 5]}))
    assert [scores_in(scripted, path) for path in scripted.files("audio")] == [[0.95]]


def test_a_doubtful_take_that_is_lost_comes_back_with_its_own_seed(scripted):
    scripted.write(["One."])
    scripted.follow(Script({"One.": [0.92, 0.97]}))
    [before] = scripted.results()
    os.truncate(scripted.out / before["audio_path"], 46)
    scripted.follow(Script({"One.": [0.92, 0.97]}))
    [after] = scripted.results()
    assert [after[name] for name in ("seed", "attempts")] == [before["seed"], 2]
    assert scripted.files("audio") == [before["audio_path"]]


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_only_the_doubtful_pieces_of_a_long_row_are_retaken(scripted, format):
    scripted.write([" ".join(PARTS)])
    script = Script({PARTS[1]: [0.93, 0.3], PARTS[4]: [0.97, 4], PARTS[7]: [2, 0.5]})
    scripted.follow(script, "--audio-format", format)
    [row], [other] = scripted.results(), scripted.files("rejected")
    assert (len(script.requests), row["attempts"], row["check_score"]) == (13, 2, pytest.approx(0.97))
    assert scores_in(scripted, other) == [0.1, 0.93, 0.1, 0.1, 0.97, 0.1, 0.1, 0.5, 0.1, 0.1]
    assert scores_in(scripted, row["audio_path"]) == [0.1, 0.3, 0.1, 0.1, 0.97, 0.1, 0.1, 0.5, 0.1, 0.1]
    assert scripted.files("audio") == [row["audio_path"]]


@pytest.mark.parametrize("retake", [3, "runaway", "crash"])
def test_a_long_row_outlives_a_bad_retake(scripted, retake):
    scripted.write([" ".join(PARTS)])
    scripted.follow(script := Script({PARTS[1]: [0.93, retake]}))
    [row] = scripted.results()
    assert (len(script.requests), row["status"], row["attempts"]) == (11, "ok", 2)
    assert scores_in(scripted, row["audio_path"])[:3] == [0.1, 0.93, 0.1]


@pytest.mark.parametrize(("retake", "kept"), [(0.2, 0.2), (3, 0.95), ("crash", 0.95)])
def test_a_designed_voice_is_the_better_take(scripted, tmp_path, retake, kept):
    sample = "Hello there. " * 30
    voices = tmp_path / "voices.toml"
    voices.write_text(f'[voices.old]\ndescription = "An old man."\nsample_text = "{sample.strip()}"\n')
    scripted.write(["One."], voice=["old"])
    scripted.follow(Script({sample.strip(): [0.95, retake]}, stretch=200), "--voices", voices)
    [file] = (scripted.out / "voices").glob("*.wav")
    assert scores_in(scripted, f"voices/{file.name}") == [kept]
    assert len(scripted.files("audio")) == 1 and not scripted.files("rejected")


def test_a_check_that_rejects_many_of_a_voices_first_takes_is_named_once(scripted):
    texts = [f"Row {number:03}." for number in range(120)]
    scripted.write(texts, voice=["ryan", "serena"] * 60)
    output = scripted.follow(Script({text: [2] for text in texts[::4] + texts[1::60]}))
    [warning] = [line for line in output.splitlines() if "first takes" in line]
    # Takes are finished on several threads, so the first dozen are not always the same.
    said = re.search(
        r"cut_off has rejected (\d+%) of the first takes of the voice 'ryan' \((\d+) of (\d+)\)", warning
    )
    share, rejected, takes = said[1], int(said[2]), int(said[3])
    assert share == f"{rejected / takes:.0%}" and 12 <= takes <= 20
