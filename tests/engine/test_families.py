"""A family that another package adds, and the records of Quire's own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from engine.catalog import default_model, describe, family_named
from engine.piper.family import BY_LANGUAGE
from pipeline.store import RunFolder
from scripts.oracles import PROJECT


@pytest.fixture
def quire(tmp_path):
    """The real program, with the toy's file on its path and a toy checkpoint in `./model`."""
    for folder in ("site", "model"):
        (tmp_path / folder).mkdir()
    shutil.copy(Path(__file__).with_name("toy_family.py"), tmp_path / "site")
    (tmp_path / "model/config.json").write_text('{"model_type": "toy", "pitch": 440}')

    def run(*arguments, code=0, **variables):
        variables["PYTHONPATH"] = os.pathsep.join([str(PROJECT), str(tmp_path / "site")])
        command = [sys.executable, "-m", "pipeline", *arguments, "--model", "model"]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == code, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.slow
def test_a_manifest_runs_on_a_family_from_one_file(quire, tmp_path):
    (tmp_path / "rows.csv").write_text("text,speed,duration\nSixteen letters.,1,\nSixteen letters.,2,9\n")
    flags = ("--out", "run", "--workers", "1")
    output = quire("run", "rows.csv", *flags, QUIRE_FAMILIES="toy_family")
    assert "non-commercial" in output and "column 'duration'" in output and "column 'speed'" not in output
    assert json.loads((tmp_path / "run/run.json").read_text())["models"][0]["family"] == "toy"
    rows = RunFolder.open(tmp_path / "run").read_results().to_pylist()
    assert [row["duration_s"] for row in rows] == [1, 0.5]
    samples, _ = soundfile.read(tmp_path / "run" / rows[0]["audio_path"])
    assert np.abs(np.fft.rfft(samples)).argmax() == 440


def test_an_installed_family_is_found_by_its_entry_point(quire, tmp_path):
    say = ("say", "Hello.", "-o", "hello.wav")
    assert "is a 'toy' model" in quire(*say, code=2)
    assert "No module named 'typo'" in quire(*say, code=2, QUIRE_FAMILIES="typo")
    (installed := tmp_path / "site/toy-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: toy\nVersion: 1\n")
    (installed / "entry_points.txt").write_text("[quire.families]\ntoy = toy_family\n")
    quire(*say)
    assert soundfile.info(tmp_path / "hello.wav").samplerate == 8000


def test_a_non_commercial_piper_voice_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    voice = tmp_path / f"{default_model(['Turkish'])[0]}.onnx"
    voice.touch()
    Path(f"{voice}.json").write_text('{"language": {"code": "tr_TR"}, "audio": {"sample_rate": 22050}}')
    assert "CC-BY-NC-SA-4.0: non-commercial use only" in describe(voice).notice
    assert (describe("piper").licence, describe("piper").notice) == ("public domain", None)
    assert describe("en_US-john-medium").licence.startswith("unknown")


def test_every_default_piper_voice_has_a_place_on_the_hub():
    assert len(BY_LANGUAGE) == 37
    places = {code: family_named("piper").locate(name)[1] for code, name in BY_LANGUAGE.items()}
    assert places["ca"] == "ca/ca_ES/upc_ona/medium/ca_ES-upc_ona-medium.onnx.json"
