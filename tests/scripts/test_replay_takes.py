import json

import numpy as np
import soundfile

from scripts.replay_takes import describe, replay
from tests.pipeline.run.in_process import Cluster


def test_each_row_gets_its_own_take_on_every_attempt(shared, tmp_path, monkeypatch):
    Cluster(monkeypatch)
    folder = shared / "inputs/takes"
    takes = list(map(json.loads, (folder / "index.jsonl").read_text().splitlines()))[::40]
    soundfile.write(tmp_path / "mute.wav", np.zeros(24_000), 24_000)
    mute = takes[0] | {"file": tmp_path / "mute.wav"}
    *real, silent = replay(folder, [*takes, mute], tmp_path, device="cpu")
    for row in real:
        made = tmp_path / "run" / (row["audio_path"] or row["rejected_path"])
        assert np.array_equal(
            *(soundfile.read(file, dtype="int16")[0] for file in (made, folder / row["file"]))
        )
    assert describe("mute", [silent]) == "mute: 1 rows, 1 failed, 0 doubtful, 0 unverified; 3.000 takes a row"
