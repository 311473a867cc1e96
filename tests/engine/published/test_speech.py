"""The published weights say their text and then stop. The same judges must fail random weights' noise."""

import json

import pytest
import soundfile
import soxr

from pipeline.checks.compare import compare

CHARACTERS_PER_SECOND = (8, 28)
MOST_ERRORS = 0.2


def has_the_pace_of_speech(text, seconds):
    slowest, fastest = CHARACTERS_PER_SECOND
    return slowest <= len(text) / seconds <= fastest


def says(text, transcript):
    """Nearly every sound, and the last word whole."""
    found = compare(text, transcript, language="en")
    last = compare(text.split()[-1], "".join(transcript.split()[-1:]), language="en")
    return found.error_rate <= MOST_ERRORS and last.error_rate == 0


def test_takes_end_by_themselves(spoken):
    for request, speech in spoken.takes:
        assert speech.ending == "end", request.text
        paced = has_the_pace_of_speech(request.text, speech.duration)
        # Random weights stop at any time.
        assert paced or not spoken.is_published, (request.text, speech.duration)


def test_speech_passes_its_transcript_and_noise_fails(spoken, transcribe):
    for request, speech in spoken.takes:
        transcript = transcribe(soxr.resample(speech.samples, speech.sample_rate, 16_000))
        assert says(request.text, transcript) == spoken.is_published, (request.text, transcript)


@pytest.mark.parametrize("model", ["qwen3", "omnivoice"])
def test_the_judges_pass_a_public_take_of_the_real_model_but_not_its_start(model, shared, transcribe):
    folder = shared / "inputs/takes"
    rows = map(json.loads, (folder / "index.jsonl").read_text().splitlines())
    row = next(
        row for row in rows if (row["model"], row["language"], row["may_be_cut"]) == (model, "en", False)
    )
    samples = soxr.resample(*soundfile.read(folder / row["file"], dtype="float32"), 16_000)
    for part, is_whole in ((samples, True), (samples[: len(samples) // 3], False)):
        assert has_the_pace_of_speech(row["text"], len(part) / 16_000) == is_whole
        assert says(row["text"], transcribe(part)) == is_whole
