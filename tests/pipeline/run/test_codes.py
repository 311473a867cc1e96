"""--keep-codes: a row's codes are those of the take that is its audio."""

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile

from engine import Codec
from tests.pipeline.run.helpers import quire
from tests.pipeline.run.in_process import Script
from tests.pipeline.run.test_long_rows import PARTS


def scores(row):
    """A `Script`'s take has two frames, which begin with its score."""
    return row["codes"] and [frame[0] for frame in row["codes"][::2]]


@pytest.mark.parametrize("flags", [(), ("--pack",)])
def test_codes_follow_the_take_that_is_kept(scripted, flags):
    scripted.write(["Good.", "Bettered.", "Kept.", "Bad.", " ".join(PARTS[:3])])
    takes = {"Bettered.": [0.95, 0.2], "Kept.": [0.92, 0.97], "Bad.": [3, 2, 4], PARTS[1]: [0.95, 0.3]}
    scripted.follow(Script(takes), "--keep-codes", *flags, code=1)
    rows = pq.read_table(scripted.out / "results.parquet").to_pylist()
    assert list(map(scores, rows)) == [[10], [20], [92], None, [10, 30, 10]]
    assert [row["code_pieces"] for row in rows] == [[2], [2], [2], None, [2, 2, 2]]
    assert (rows[0]["codec"], rows[0]["codec_rate"]) == ("qwen3-tts-tokenizer-12hz", 12.5)
    quire("accept", scripted.out, scripted.ids[3])
    assert scores(scripted.results()[3]) == [200]


def test_asking_for_codes_remakes_nothing_and_an_edit_drops_them(scripted):
    scripted.write(["One."])
    scripted.follow(Script())
    scripted.write(["One.", "Two.", "Three."])
    scripted.follow(script := Script(stretch=99), "--keep-codes")
    assert len(script.requests) == 2
    soundfile.write(scripted.out / scripted.results()[1]["audio_path"], np.full(999, 7, np.int16), 24_000)
    quire("accept", scripted.out, scripted.ids[1])
    assert list(map(scores, scripted.results())) == [None, None, [10]]


def test_an_export_refuses_codes_that_an_edit_has_outdated(scripted, tmp_path):
    scripted.write(["One.", "Two."])
    scripted.follow(Script(), "--keep-codes")
    export = ("export", scripted.out, "-o", tmp_path / "set", "--format", "nemo")
    quire(*export)
    pcm, rate = soundfile.read(file := scripted.out / scripted.results()[1]["audio_path"], dtype="int16")
    soundfile.write(file, pcm ^ 1, rate)
    assert f"{scripted.ids[1]!r}" in (refusal := quire(*export, code=2)) and "has changed since" in refusal
    quire("accept", scripted.out, scripted.ids[1])
    assert "1 take(s) have no codes" in quire(*export)


def test_a_model_with_no_codec_is_refused_before_any_work(job, no_ray, piper):
    job.write(["One."])
    output = quire("run", job.manifest, "--out", job.out, "--model", piper, "--keep-codes", code=2)
    assert "has no codec" in output and not job.out.exists()


@pytest.mark.slow
def test_a_real_engines_codes_give_the_file_and_check_encodes_the_rest(job, no_ray, tiny_checkpoint):
    model = tiny_checkpoint("Qwen3-TTS-12Hz-1.7B-CustomVoice")
    flags = ["run", job.manifest, "--out", job.out, "--model", model, "--forced-length", "--device", "cpu"]
    job.write(["Hi."])
    quire(*flags)
    quire("accept", job.out, job.ids[0])
    job.write(["Hi.", "Hello."])
    quire(*flags, "--keep-codes")
    codec, (_, new) = Codec(model), job.results()
    again = codec.decode(new["codes"], pieces=new["code_pieces"]).pcm
    assert np.abs(again.astype(int) - job.samples(new["audio_path"])).max() <= 2
    quire("accept", job.out, job.ids[1])

    assert "Encoded 1 take(s)" in quire("check", job.out, "--check", "signal")
    old, same = job.results()
    encoded = codec.encode(job.samples(old["audio_path"]) / np.float32(32767), 24_000)
    assert (old["codes"], old["code_pieces"], same["codes"]) == (encoded.tolist(), None, new["codes"])
    output = quire("check", job.out, "--check", "signal", "--keep-codes")
    assert "Encoded" not in output and "Left 2 take(s) that were accepted" in output
