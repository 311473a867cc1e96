import random
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile

from pipeline.checks import Verdict
from pipeline.checks.asr.heard import without_pauses
from pipeline.languages.word_times import retimed
from pipeline.run.worker.outcomes import Outcome, joined
from pipeline.store import RunFolder
from scripts.evaluate_words import spoken
from scripts.stitched_run import stitch_run
from tests.pipeline.run.helpers import quire


def timed(text):
    """Word n lasts from n to n + 0.5."""
    return [{"word": word, "start_s": n, "end_s": n + 0.5} for n, word in enumerate(text.split())]


@pytest.mark.parametrize(
    ("text", "said", "wanted"),
    [
        ("“Don’t,” said — Dr. X.", "dont said doctor x", "“Don’t,” 0 0.5 said 1 1.5 Dr. 2 2.5 X. 3 3.5"),
        ("At $25 each", "at twenty-five dollars each", "At 0 0.5 $25 1 2.5 each 3 3.5"),
        ("5 km on", "five kilo metres on", "5 0 0.5 km 1 2.5 on 3 3.5"),
        ("A well-meant—word", "a well meant ha word", "A 0 0.5 well-meant 1 2.5 word 4 4.5"),
        ("go a long", "go long", "go 0 0.5 a 0.5 1 long 1 1.5"),
        ("下雨。", "下 雨", "下 0 0.5 雨 1 1.5"),
        ("Unheard.", "", ""),
    ],
)
def test_written_words_get_the_times_of_what_was_said(text, said, wanted):
    found = retimed(text, timed(said))
    assert " ".join(f"{w['word']} {w['start_s']:g} {w['end_s']:g}" for w in found) == wanted


def test_every_word_is_timed_and_in_order_whatever_was_heard():
    chance = random.Random(0)
    for _ in range(300):
        text, said = (
            chance.choices(["a", "bee", "1984", "x-y", "&", "longer"], k=chance.randint(1, 9)) for _ in "ab"
        )
        found = retimed(" ".join(text), timed(" ".join(said)))
        times = [0, *(word[edge] for word in found for edge in ("start_s", "end_s")), len(said)]
        assert [word["word"] for word in found] == text and times == sorted(times)


def test_a_pause_belongs_to_no_word_and_a_short_stop_is_no_pause():
    pcm = np.repeat(np.array([0, 900, 0, 900, 0, 900], np.int16), [200, 100, 50, 150, 300, 200])
    words = [{"word": "a", "start_s": 0, "end_s": 0.6}, {"word": "b", "start_s": 0.6, "end_s": 1}]
    assert [(w["start_s"], w["end_s"]) for w in without_pauses(words, pcm, 1000)] == [(0.2, 0.5), (0.8, 1)]


def test_a_long_rows_pieces_are_timed_from_its_start():
    piece = Outcome(
        pcm=np.zeros(200, np.int16), sample_rate=100, verdict=Verdict(level="asr", words=timed("a"))
    )
    assert [word["start_s"] for word in joined([piece] * 3).verdict.words] == [0, 2.25, 4.5]


def test_check_times_pipers_words_and_every_export_has_them(piper, tmp_path):
    import lhotse
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice

    file = hf_hub_download(
        "rhasspy/piper-voices", f"en/en_US/ljspeech/medium/{piper}.onnx", local_files_only=True
    )
    said, text = "We paid twenty dollars last winter.", "We paid $20 [sighs] last winter."
    [(take, starts)] = spoken(PiperVoice.load(file, include_alignments=True), [said])
    soundfile.write(tmp_path / "take.wav", np.pad(take.pcm, (0, 4000)), take.sample_rate)
    row = {"text": text, "spoken": said, "take": tmp_path / "take.wav", "conversation": 1, "language": "en"}
    stitch_run(run := tmp_path / "run", [row | {"speaker": name, "voice": name} for name in "ab"])
    quire("check", run, "--words", "--device", "cpu")
    quire("check", run, "--check", "signal")
    first = RunFolder.open(run).read_results().to_pylist()[0]
    words = first["words"]
    assert [word["word"] for word in words] == ["We", "paid", "$20", "last", "winter."] and first["wer"] < 0.4
    assert np.median(np.abs(np.delete(starts, 3) - [word["start_s"] for word in words])) < 0.08
    assert all(a["start_s"] < a["end_s"] <= b["start_s"] for a, b in pairwise(words))

    quire("export", run, "-o", tmp_path / "nemo", "--format", "nemo")
    lines = [line.split() for line in (tmp_path / "nemo/train.ctm").read_text().splitlines()]
    assert [(line[4], float(line[2])) for line in lines] == [(w["word"], w["start_s"]) for w in words] * 2
    for format in ("hf", "lhotse"):
        quire("export", run, "-o", tmp_path / format, "--format", format, "--conversations", "stereo")
    [cut] = lhotse.CutSet.from_shar(in_dir=tmp_path / "lhotse/train")
    later = [cut.supervisions[1].start + word["start_s"] for word in words]
    assert [word.start for word in cut.supervisions[1].alignment["word"]] == pytest.approx(later, abs=1e-3)
    [both] = pq.read_table(tmp_path / "hf/data")["words"].to_pylist()
    assert [word["start_s"] for word in both[5:]] == pytest.approx(later, abs=1e-3)
