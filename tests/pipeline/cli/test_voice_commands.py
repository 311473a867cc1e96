"""`say`, `voices` and `doctor`."""

import subprocess
import sys
from importlib import metadata

import numpy as np
import soundfile

from scripts.oracles import PROJECT
from tests.pipeline.run.helpers import MANIFESTS, quire

TEXT = "The boats came home. It was dark."


def test_say_streams_the_samples_that_it_saves(piper, tmp_path):
    quire("say", TEXT, "--model", piper, "-o", tmp_path / "line.wav")
    saved, rate = soundfile.read(tmp_path / "line.wav", dtype="int16")
    command = [sys.executable, "-m", "pipeline", "say", "-", "--model", piper, "--stream"]
    streamed = subprocess.check_output(command, input=TEXT.encode(), cwd=PROJECT)
    assert streamed.startswith(b"RIFF") and len(saved) > rate
    np.testing.assert_array_equal(np.frombuffer(streamed[44:], "<i2"), saved)


def test_say_clones_with_omnivoice(tiny_checkpoint, tmp_path):
    voice = (
        "--ref-audio",
        MANIFESTS / "martha.ogg",
        "--ref-text",
        "The boats came home before dark, as they did every evening.",
    )
    flags = (
        "--model",
        tiny_checkpoint("OmniVoice"),
        "--duration",
        1,
        "--steps",
        2,
        "-o",
        tmp_path / "line.flac",
    )
    assert "noise, not speech" in quire("say", "Hello there.", *voice, *flags)
    assert soundfile.info(tmp_path / "line.flac").samplerate == 24_000


def test_a_precision_reaches_the_model_or_is_refused(tiny_checkpoint, tmp_path):
    flags = ("say", "Hello.", "--model", tiny_checkpoint("OmniVoice"), "--duration", 1, "--steps", 2)
    for precision in ("fp32", "bf16"):
        quire(*flags, "--precision", precision, "-o", tmp_path / f"{precision}.wav")
    assert (tmp_path / "fp32.wav").read_bytes() != (tmp_path / "bf16.wav").read_bytes()
    for command in (("say", "Hello.", "-o", tmp_path / "none.wav"), ("serve", "--port", 0), ("doctor",)):
        assert "Use auto, bf16, fp32" in quire(*command, "--model", "qwen3", "--precision", "fp16", code=2)


def test_voices_are_listed_and_checked_without_weights(tmp_path):
    flags = ("--model", "qwen3-1.7b", "--voices")
    listed = quire("voices", "list", *flags, MANIFESTS / "voices.toml")
    assert all(name in listed.lower() for name in ("narrator", "martha", "doctor", "serena"))
    assert "martha" in quire("voices", "check", *flags, MANIFESTS / "voices.toml")
    soundfile.write(tmp_path / "mute.wav", np.zeros(80_000), 16_000)
    (tmp_path / "voices.toml").write_text('[voices.mute]\nclip = "mute.wav"\n')
    assert "silent" in quire("voices", "check", *flags, tmp_path / "voices.toml", code=2)


def test_an_audition_is_one_wav_a_voice(piper, tmp_path):
    (tmp_path / "voices.toml").write_text('[voices."../ann"]\npreset = "default"\n')
    quire(
        "voices",
        "audition",
        "../ann",
        "--model",
        piper,
        "--voices",
        tmp_path / "voices.toml",
        "-o",
        tmp_path / "heard",
        "--text",
        TEXT,
    )
    [file] = tmp_path.rglob("*.wav")
    assert file.parent.name == "heard" and soundfile.info(file).duration > 1


def test_doctor_tells_speech_from_noise(piper, tiny_checkpoint):
    assert "torch" in quire("doctor")
    assert "checks reject 0 of 4 (0%) of these takes, and doubt" in quire("doctor", "--model", piper)
    noise = quire("doctor", "--model", tiny_checkpoint("OmniVoice"), "--device", "cpu", code=1)
    assert "checks reject 4 of 4 (100%)" in noise and "  rejected (" in noise


def test_the_version_is_the_installed_one():
    assert quire("--version") == f"Quire {metadata.version('quire-tts')}\n"


def test_a_sample_replaces_an_earlier_one_but_no_recording(piper, tmp_path):
    say = ("say", "Hello.", "--model", piper, "-o", file := tmp_path / "default.wav")
    soundfile.write(file, np.ones(480), 48_000)
    for command in (say, ("voices", "audition", "--model", piper, "-o", tmp_path)):
        assert "which Quire did not make" in quire(*command, code=2) and soundfile.info(file).frames == 480
    soundfile.write(file, np.ones(220), 22_050)  # The first release may have made this one.
    quire(*say)
    quire(*say, "--seed", 1)
    assert [soundfile.info(copy).frames for copy in tmp_path.glob(".quire/*.wav")] == [220]
    soundfile.write(file, soundfile.read(file)[0][:-100], 22_050)
    assert "has been changed" in quire(*say, code=2)
