import json
import shutil
import subprocess

import numpy as np
import pyarrow.parquet as pq
import pytest


@pytest.fixture(scope="package", autouse=True)
def ffmpeg():
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")


def probe(file):
    command = [
        "ffprobe",
        "-v",
        "error",
        "-of",
        "json",
        "-show_format",
        "-show_streams",
        "-show_chapters",
        file,
    ]
    done = subprocess.run(command, capture_output=True, check=True)
    assert not done.stderr
    return json.loads(done.stdout)


def listen(file, start=0.0, end=None, rate=16_000):
    """Decodes from the file's beginning, so that the cut is exact."""
    command = ["ffmpeg", "-v", "error", "-i", file, "-vn", "-ac", "1", "-ar", str(rate), "-f", "f32le", "-"]
    samples = np.frombuffer(subprocess.check_output(command), np.float32)
    return samples[round(start * rate) : end and round(end * rate)]


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)) + 1e-20)


def timeline(file):
    return [row for row in pq.read_table(file).to_pylist() if row["file"]]


def epubcheck(file):
    if not (program := shutil.which("epubcheck")):
        pytest.skip("needs epubcheck")
    # Debian installs the jar itself under that name.
    is_jar = open(program, "rb").read(2) == b"PK"  # noqa: SIM115
    done = subprocess.run([*["java", "-jar"] * is_jar, program, file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
