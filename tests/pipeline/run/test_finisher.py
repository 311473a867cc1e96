from concurrent.futures import Future

import numpy as np
import pytest
import soundfile

from engine import ClipError, Failure, Speech, Voice
from pipeline.checks import Verdict
from pipeline.files.outages import StorageError
from pipeline.run.worker.finisher import Finisher
from pipeline.run.worker.pieces import pieces_of
from tests.pipeline.run.in_process import ScoreReader, assignment_in, tasks_of
from tests.scripted import eventually


@pytest.fixture
def piece():
    [piece] = pieces_of(tasks_of(["One."])[0], 0)
    piece.request(Voice())
    return piece


def speech(score, ending="end"):
    return Speech(
        id="", pcm=np.full(240, round(100 * score), np.int16), sample_rate=24_000, seed=0, ending=ending
    )


def entry_of(finisher):
    eventually(lambda: not finisher.busy)
    [([entry], _)] = finisher.collect()
    return entry


@pytest.mark.parametrize(
    ("event", "status", "kind", "top"),
    [
        (speech(0.5), "ok", None, "audio"),
        (speech(1.5), "pending", "cut_off", "rejected"),
        (speech(0.5, "runaway"), "pending", "runaway", None),
        (Failure(id="", kind="not_finite", message="NaN."), "pending", "not_finite", None),
    ],
)
def test_an_entry_says_what_came_of_a_take_and_where_its_whole_file_is(
    tmp_path, piece, event, status, kind, top
):
    (finisher := Finisher(assignment_in(tmp_path), ScoreReader(), "worker", "cpu")).submit(piece, event)
    entry, files = entry_of(finisher), list(tmp_path.glob("*/*/*"))
    assert (entry.status, entry.error_kind, entry.seed, entry.worker) == (status, kind, piece.seed, "worker")
    assert [file.parts[-3] for file in files] == [top] * bool(top)
    for file in files:
        assert (file, file.stat().st_size) == (
            tmp_path / (entry.audio_path or entry.rejected_path),
            entry.audio_bytes,
        )
        assert np.array_equal(soundfile.read(file, dtype="int16")[0], event.pcm)


def test_a_request_that_the_model_refuses_fails_with_no_further_attempt(tmp_path, piece):
    (finisher := Finisher(assignment_in(tmp_path), None, "worker", "cpu")).refuse(
        piece, ClipError("Too short.")
    )
    entry = entry_of(finisher)
    assert (entry.status, entry.error_kind, entry.attempts) == ("failed", "bad_clip", 1)


def test_a_take_waits_for_its_transcript(tmp_path, piece):
    checker, verdict, asked = ScoreReader(), Future(), []
    checker.submit = lambda take: asked.append(take) or verdict
    (finisher := Finisher(assignment_in(tmp_path), checker, "worker", "cpu")).submit(piece, speech(0.5))
    eventually(lambda: asked)
    assert (finisher.busy, finisher.collect()) == (1, [])
    verdict.set_result(Verdict(level="asr", transcript="one"))
    assert entry_of(finisher).transcript == "one"


def test_a_file_that_cannot_be_written_ends_the_worker_and_fails_no_row(tmp_path, piece):
    (tmp_path / "audio").write_text("in the way")
    (finisher := Finisher(assignment_in(tmp_path), ScoreReader(), "worker", "cpu")).submit(piece, speech(0.5))
    with pytest.raises(StorageError, match="Cannot use"):
        eventually(finisher.raise_fault)
    assert finisher.collect() == []
