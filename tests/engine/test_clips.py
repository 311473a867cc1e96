import functools
import http.server
import io
import random
import shutil
import subprocess
import threading

import numpy as np
import pytest
import soundfile
import soxr

from engine import Clip, ClipError, clone_voice
from engine.clips import check_clip, read_clip
from scripts.benchmark import workload

CLIP, TRANSCRIPT = workload.clip(0, seconds=3)
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


def encoded(samples=CLIP.samples, rate=24000, format="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=format)
    return file.getvalue()


def ffmpeg(options, target, samples=CLIP.samples):
    command = ["ffmpeg", "-v", "error", "-i", "-", *options.split(), target]
    return subprocess.run(command, input=encoded(samples), capture_output=True, check=True).stdout


def likeness(clip):
    """The correlation with the source, at the best delay that a codec might add."""
    heard = np.pad(soxr.resample(clip.samples, clip.sample_rate, 24000), (0, 24000))
    said = CLIP.samples[:24000]
    heard = heard[np.abs(np.correlate(heard[:27000], said)).argmax() :][:24000]
    return np.corrcoef(heard, said)[0, 1]


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", "-ar 96000 -ac 2 -c:a pcm_s24le"),
        ("a.wav", "-ar 8000 -c:a pcm_mulaw"),
        ("a.wav", "-ac 6 -c:a pcm_f32le"),
        ("a.flac", "-ar 44100 -ac 2"),
        ("a.mp3", "-ar 44100 -ac 2 -metadata title=Mémo"),
        ("a.ogg", "-ar 48000"),
        ("a.opus", ""),
        ("my mémo (1).M4A", "-ar 44100 -ac 2"),
        ("really an m4a.mp3", "-f mp4"),
        ("a.webm", ""),
        ("-", "-f wav"),
        ("-", "-f flac"),
        ("-", "-f mp3 -q:a 2"),
    ],
)
def test_clips_are_read_as_people_have_them(name, options, tmp_path):
    """What was written to a pipe, as recorders do, has no length in its header."""
    source = ffmpeg(options, "-") if name == "-" else tmp_path / name
    if name != "-":
        ffmpeg(options, source)
    clip = clone_voice(source, transcript=TRANSCRIPT).clip
    assert clip.samples.ndim == 1 and clip.samples.dtype == np.float32
    assert clip.duration == pytest.approx(3, abs=0.1)
    assert likeness(clip) > 0.9


@needs_ffmpeg
def test_an_mp3_whose_length_must_be_guessed_is_read_to_its_end():
    loud_then_soft = np.concatenate([np.random.default_rng(0).normal(0, 0.2, 12000), CLIP.samples / 50])
    data = ffmpeg("-f mp3 -q:a 5 -write_xing 0", "-", np.concatenate([loud_then_soft, np.zeros(48000)]))
    assert read_clip(data).duration == pytest.approx(5.5, abs=0.1)


@pytest.mark.parametrize("right", [-1, 0])
def test_an_inverted_or_dead_channel_does_not_silence_the_clip(right):
    clip = read_clip(encoded(np.stack([CLIP.samples, right * CLIP.samples], axis=1)))
    check_clip(clip)
    assert abs(likeness(clip)) > 0.99


def test_real_recordings_pass_with_their_transcripts(shared):
    folder = shared / "inputs/voices"
    rows = [line.split("\t") for line in (folder / "transcripts.tsv").read_text().splitlines()[1:]]
    lengths = [clone_voice(folder / file, transcript=text).clip.duration for file, text in rows]
    assert lengths == pytest.approx([11.66, 1.54, 1.60], abs=0.01)


@pytest.mark.parametrize(
    ("samples", "transcript", "fault"),
    [
        (CLIP.samples * 0 + 0.3, None, "silent"),
        (CLIP.samples[:12000], None, "lasts 0.50 s"),
        (np.tile(CLIP.samples, 21), None, "lasts 63.00 s"),
        (np.clip(CLIP.samples * 10, -1, 1), None, "clipped"),
        (np.clip(CLIP.samples * 10, -1, 1) / 4, None, "clipped"),
        (np.append(CLIP.samples, np.nan), None, "not numbers"),
        (CLIP.samples, TRANSCRIPT * 5, "too long to be said"),
        (CLIP.samples, "Hi.", "too short"),
        (CLIP.samples, "…", "no words"),
    ],
)
def test_an_unfit_clip_is_refused_by_name(samples, transcript, fault):
    with pytest.raises(ClipError, match=f"anna.wav: .*{fault}"):
        check_clip(Clip(samples.astype(np.float32), 24000), transcript, name="anna.wav")


def test_a_clip_at_full_scale_with_a_chinese_transcript_is_fit():
    check_clip(Clip(CLIP.samples / np.abs(CLIP.samples).max(), 24000), "早晨的火车晚了一点才离开。")


@pytest.mark.parametrize(
    ("contents", "fault"),
    [(None, "No such file"), (b"", "empty"), (b"<html>Not found</html>", "not (audio|WAV)")],
)
def test_a_file_that_is_no_clip_is_refused_by_name(contents, fault, tmp_path):
    if contents is not None:
        (tmp_path / "anna.wav").write_bytes(contents)
    with pytest.raises(ClipError, match=f"anna.wav: .*{fault}"):
        read_clip(tmp_path / "anna.wav")


def test_a_long_recording_is_refused_without_decoding_it_all():
    with pytest.raises(ClipError, match="longer than 60 s"):
        read_clip(encoded(np.zeros(8000 * 600, np.int16), 8000, "FLAC"))


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3"])
def test_a_damaged_file_gives_a_clip_or_a_clip_error(format, monkeypatch):
    monkeypatch.setenv("PATH", "")
    chance, whole, refused = random.Random(0), encoded(format=format), 0
    for _ in range(40):
        data = bytearray(whole[: chance.choice([len(whole), 40, chance.randrange(100, len(whole))])])
        data[chance.randrange(40)] = chance.randrange(256)
        try:
            clone_voice(bytes(data))
        except ClipError:
            refused += 1
    assert refused


def test_a_clip_comes_from_a_url_or_the_error_says_why_not(tmp_path):
    (tmp_path / "my clip.wav").write_bytes(encoded())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for source in (f"{url}/my clip.wav", f"{url}/my%20clip.wav", (tmp_path / "my clip.wav").as_uri()):
            assert read_clip(source).digest == read_clip(encoded()).digest
        with pytest.raises(ClipError, match=r"gone\.wav: .*404"):
            read_clip(f"{url}/gone.wav")
        server.shutdown()
