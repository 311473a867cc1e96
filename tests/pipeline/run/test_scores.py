"""--score similarity in a run and in `check`, on real takes that a stand-in engine plays back."""

import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import pytest
import soundfile

from engine import Request, Speech, Voice
from pipeline.checks.futures import known
from pipeline.checks.scores.quality import judged
from pipeline.checks.verdict import FLAWLESS, Finding, Verdict
from pipeline.run.worker.auditions import Auditions
from scripts.checkpoints import MARKER
from scripts.stand_in.engine import StandIn, StandInEngine
from tests.pipeline.run.helpers import quire
from tests.pipeline.run.in_process import ScoreReader, Script, tasks_of

pytestmark = pytest.mark.slow
AIDEN, STRANGER = (30, 31, 32, 33), 42


class Player:
    """Speaks as one man, but for the first take of a text that has `Swapped` in it."""

    def __init__(self, folder):
        self.folder, self.texts = folder, []

    def __call__(self, model, **options):
        engine = StandInEngine(StandIn(), model, 1)
        engine._speak = self._speak
        return engine

    def _speak(self, request):
        is_swapped = "Swapped" in request.text and request.text not in self.texts
        self.texts.append(request.text)
        pcm, rate = soundfile.read(
            self.file(STRANGER if is_swapped else AIDEN[len(self.texts) % 4]), dtype="int16"
        )
        return Speech(id=request.id, pcm=pcm[: 5 * rate], sample_rate=rate, seed=request.seed, ending="end")

    def file(self, number):
        return self.folder / f"en-{number}.flac"


@pytest.fixture
def player(job, no_ray, shared):
    for mark in job.models.glob(f"*/{MARKER}"):
        mark.unlink()
    return Player(shared / "inputs/takes/qwen3")


@pytest.mark.parametrize("voice", ["preset", "clip"])
def test_another_speaker_is_retaken_even_in_a_voices_first_row(job, player, voice):
    columns = {"ref_audio": [str(player.file(33))] * 6} if voice == "clip" else {"voice": ["ryan"] * 6}
    job.write(["Swapped.", *(f"Row {number}." for number in range(5))], **columns)
    job.follow(player, "--score", "similarity", "--check", "none")
    rows = job.results()
    assert [(row["status"], row["attempts"]) for row in rows] == [("ok", 2)] + [("ok", 1)] * 5
    assert min(row["similarity"] for row in rows) > 0.8
    assert len(player.texts) == 7 + 4 * (voice == "preset")
    # The voice's samples come first, so that no take waits for the rest of the queue.
    assert player.texts.index("Swapped.") == 4 * (voice == "preset")


@pytest.mark.parametrize(("language", "samples"), [("en", 4), ("nl", 0)])
def test_a_row_that_has_not_been_spoken_is_no_sample(language, samples):
    auditions, engine = Auditions(Mock(), None), Mock()
    for id in "ab":
        request = Request(id=id, text="Tekst.", voice=Voice(preset="ryan"), language=language)
        auditions.go_before(request, tasks_of([id])[0].style, engine)
    assert engine.add.call_count == samples


def test_check_scores_a_finished_run_and_exports_carry_the_score(job, player, tmp_path, monkeypatch):
    # The takes do not say their texts.
    monkeypatch.setattr("pipeline.checks.checker.check_signal", lambda take: FLAWLESS)
    job.write([f"Row {number}." for number in range(4)], voice=["ryan"] * 4)
    job.follow(player, "--check", "none")
    shutil.copy(player.file(STRANGER), job.out / job.results()[1]["audio_path"])
    check = "check", job.out, "--check", "signal"
    assert "other_voice" in quire(*check, "--score", "similarity", code=1)
    assert [row["similarity"] > 0.8 for row in job.results()] == [True, False, True, True]
    quire(*check, code=1)
    assert [row["status"] for row in job.results()] == ["ok", "failed", "ok", "ok"]

    quire(*check, "--score", "similarity", "--min-similarity", 0)
    quire("export", job.out, "-o", tmp_path / "set", "--format", "nemo", "--where", "similarity > 0.8")
    lines = [line for file in (tmp_path / "set").glob("*.json*") for line in file.read_text().splitlines()]
    items = [json.loads(line) for line in lines if "audio_filepath" in line]
    assert [item["similarity"] for item in items] == [job.results()[n]["similarity"] for n in (0, 2, 3)]
    assert "quality" not in items[0]


def test_a_second_check_agrees_with_the_first_and_a_rare_voice_keeps_its_score(job, player, monkeypatch):
    monkeypatch.setattr("pipeline.checks.checker.check_signal", lambda take: FLAWLESS)
    job.write([f"Row {number}." for number in range(4)], voice=["ryan"] * 3 + ["serena"])
    job.follow(player, "--score", "similarity", "--check", "none")
    before = job.results()
    shutil.copy(player.file(STRANGER), job.out / before[1]["audio_path"])
    for _ in range(2):
        quire("check", job.out, "--check", "signal", code=1)
        assert [row["error_kind"] for row in job.results()] == [None, "other_voice", None, None]
    assert job.results()[3]["similarity"] == before[3]["similarity"] > 0.8
    quire("check", job.out, "--check", "signal", "--min-similarity", 0)


def test_whispers_do_not_stand_for_the_plain_voice(job, player, monkeypatch):
    monkeypatch.setattr("pipeline.checks.checker.check_signal", lambda take: FLAWLESS)
    texts = [*(f"Swapped {number}." for number in range(3)), "Plain."]
    job.write(texts, voice=["ryan"] * 4, instruct=["Whisper."] * 3 + [None])
    job.follow(player, "--check", "none")
    assert "1 take(s) have no similarity" in quire(
        "check", job.out, "--check", "signal", "--score", "similarity"
    )


class Rater(ScoreReader):
    """Rates every take 6, and hears other words in one whose text is `Wrong.`"""

    def __init__(self, settings, **_):
        self.settings = settings

    def submit(self, take):
        verdict = Verdict(level=self.settings.level)
        if self.settings.level == "asr":
            worst = Finding(2, "mismatch", "Other words.") if take.text == "Wrong." else FLAWLESS
            verdict = replace(verdict, transcript="heard", worst=worst)
        for score in self.settings.scores:
            worst = max(verdict.worst, judged(6, score.limit).finding)
            verdict = replace(verdict, worst=worst, scores={"quality": 6})
        return known(verdict)


def test_a_limit_can_be_tried_and_lowered_with_no_harm_to_what_an_earlier_check_found(scripted, monkeypatch):
    job = scripted
    job.write(["Right.", "Wrong.", "Accepted.", "Edited."])
    job.follow(Script())
    monkeypatch.setattr("pipeline.review.recheck.Checker", Rater)
    quire("check", job.out, "--device", "cpu", code=1)
    quire("accept", job.out, job.ids[2])
    soundfile.write(job.out / job.results()[3]["audio_path"], [0.5] * 99, 24_000)

    def check(limit):
        quire("check", job.out, "--check", "signal", "--score", "quality", "--min-quality", limit, code=1)
        return [row["error_kind"] or row["check_finding"] for row in job.results()]

    assert check(7) == ["low_quality", "mismatch", None, "low_quality"]
    assert check(0) == [None, "mismatch", None, None]
    assert [row["transcript"] for row in job.results()] == ["heard", "heard", "heard", None]
    assert [row["quality"] for row in job.results()] == [6, None, 6, 6]
    check(5.9)
    assert job.results()[0]["check_score"] == pytest.approx(0.95)
