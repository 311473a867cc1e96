"""The main job with no GPU: real speech, through Ray, judged by Whisper."""

import re
import shutil

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import soundfile
import soxr

from scripts.stand_in.audit import audit
from scripts.stand_in.process import Command
from tests.pipeline.run.helpers import BOOK, quire, snapshot, status


def words(text):
    return re.findall(r"[a-z]+", text.lower().replace("’", "").replace("'", ""))


def word_errors(said, heard):
    row = range(len(heard) + 1)
    for index, word in enumerate(said, 1):
        above, row = row, [index]
        for place, other in enumerate(heard):
            row.append(min(above[place] + (word != other), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


@pytest.fixture(scope="module")
def book(piper, tmp_path_factory):
    """The run folder, what the command printed, and every address that its processes used."""
    out, addresses = tmp_path_factory.mktemp("book") / "run", set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        patch.setenv("HF_HUB_OFFLINE", "1")
        with Command("run", BOOK, "--out", out) as command:

            def note_addresses():
                for process in [command.process, *command.descendants()]:
                    try:
                        connections = process.net_connections()
                    except psutil.Error:
                        continue
                    addresses.update(
                        end.ip for each in connections for end in (each.laddr, each.raddr) if end
                    )

            command.wait_for(note_addresses)
            assert command.wait() == 0, command.output
            return out, command.output, addresses


def test_whisper_hears_the_book(book, piper, transcribe):
    out, output, _ = book
    rows = audit(out, pq.read_table(BOOK)["id"].to_pylist())
    assert piper in output and {row["model"] for row in rows} == {piper}
    # Whisper takes as long over a short take as over 30 s, so takes share its windows.
    windows = [[]]
    for row in rows:
        info = soundfile.info(out / row["audio_path"])
        assert (info.channels, info.subtype, info.samplerate) == (1, "PCM_16", 22_050)
        if sum(each["duration_s"] for each in [*windows[-1], row]) > 28:
            windows.append([])
        windows[-1].append(row)
    errors = total = 0
    for window in windows:
        samples = np.concatenate([soundfile.read(out / row["audio_path"])[0] for row in window])
        said = words(" ".join(row["text"] for row in window))
        errors += word_errors(said, words(transcribe(soxr.resample(samples, 22_050, 16_000))))
        total += len(said)
    print(f"{errors} errors in {total} words")
    assert total > 300 and errors / total < 0.1


def test_a_private_ray_stays_on_loopback(book):
    assert book[2] and book[2] <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_second_run_makes_nothing_even_after_the_folder_has_moved(book, tmp_path):
    out = shutil.copytree(book[0], tmp_path / "moved")
    before = snapshot(out)
    assert "Nothing to make" in quire("run", BOOK, "--out", out)
    assert snapshot(out) == before
    state = status(out)
    assert (state["ok"], state["pending"], state["running"]) == (pq.read_metadata(BOOK).num_rows, 0, False)
    assert pq.read_table(out / "throughput.parquet")["audio_s"].to_numpy().sum() == pytest.approx(
        state["audio_s"]
    )
