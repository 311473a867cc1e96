"""One command from a book to every format, with real speech that is then heard again."""

import difflib
import re
import zipfile

import mutagen
import numpy as np
import pytest
import webvtt

from tests.pipeline.audiobook.conftest import decibels, epubcheck, listen, probe, timeline
from tests.pipeline.run.helpers import quire

STORY = """# The Harbour

The boats came home before the dark.

# The Garden

She opened the window and looked outside.

Nobody was walking in the street that morning.
"""
JOB = """
manifest = "story.md"
out = "run"
model = "{voice}"
workers = 1

[[audiobook]]
out = "story.m4b"
author = "Ann Ash"
subtitles = ["srt", "vtt"]

[[audiobook]]
out = "retail"
retail = true

[[audiobook]]
out = "story.epub"
"""


@pytest.fixture(scope="module")
def made(piper, tmp_path_factory):
    folder = tmp_path_factory.mktemp("story")
    (folder / "story.md").write_text(STORY)
    (folder / "job.toml").write_text(JOB.format(voice=piper))
    assert quire("run", folder / "job.toml").count("Every limit is met") == 3
    return folder


def alike(heard, text):
    letters = (re.sub("[^a-z]", "", each.lower()) for each in (heard, text))
    return difflib.SequenceMatcher(None, *letters).ratio() > 0.85


def test_a_chapter_mark_leads_to_its_chapter(made, transcribe):
    facts = probe(made / "story.m4b")
    assert facts["streams"][0]["codec_name"] == "aac"
    for mark, text in zip(facts["chapters"], STORY.split("#")[1:], strict=True):
        assert text.strip().startswith(mark["tags"]["title"])
        assert alike(
            transcribe(listen(made / "story.m4b", float(mark["start_time"]), float(mark["end_time"]))), text
        )
    assert mutagen.File(made / "story.m4b")["\xa9ART"] == ["Ann Ash"]


def test_a_subtitles_time_holds_its_words(made, transcribe):
    cues = webvtt.read(made / "story.vtt")
    assert [(c.start, c.text) for c in cues] == [
        (c.start, c.text) for c in webvtt.from_srt(made / "story.srt")
    ]
    assert len(cues) == 5
    for cue in cues[3:]:
        start, end = (float(time.rpartition(":")[2]) for time in (cue.start, cue.end))
        assert alike(transcribe(listen(made / "story.m4b", start, end)), cue.text)


def test_retail_files_meet_the_limits_by_another_measure(made):
    files = sorted((made / "retail").glob("*.mp3"))
    assert [str(mutagen.File(file)["TIT2"]) for file in files] == ["The Harbour", "The Garden"]
    for file in files:
        stream, samples = probe(file)["streams"][0], listen(file, rate=44_100)
        assert (stream["sample_rate"], stream["bit_rate"]) == ("44100", "192000")
        assert -23 <= decibels(samples) <= -18 and 20 * np.log10(np.abs(samples).max()) <= -3
        assert -90 < decibels(samples[:30_000]) < -60 and -90 < decibels(samples[-44_100:]) < -60


def test_the_epub_is_valid_and_its_clips_hold_their_words(made, transcribe, tmp_path):
    last = timeline(made / "story.epub.timeline.parquet")[-1]
    with zipfile.ZipFile(made / "story.epub") as book:
        audio = book.extract(last["file"], tmp_path)
        overlays = "".join(book.read(name).decode() for name in book.namelist() if name.endswith(".smil"))
    assert overlays.count("<par") == 5
    assert alike(transcribe(listen(audio, last["start_s"], last["end_s"])), last["text"])
    epubcheck(made / "story.epub")
