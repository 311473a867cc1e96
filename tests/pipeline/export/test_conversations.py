import io
from itertools import pairwise

import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile

from tests.pipeline.export.conftest import RATE
from tests.pipeline.export.test_export import counts, items, texts
from tests.pipeline.run.helpers import quire


def turns(count):
    """The conversations' turns are mixed up, and the last comes first."""
    return [
        {
            "id": f"{number}.{turn}",
            "text": "Thanks." if turn == 3 else f"Turn {turn} of {number}.",
            "conversation": number,
            "turn": turn,
            "speaker": "ABA"[turn - 1],
            "voice": f"voice {(number + turn % 2) % 3}",
        }
        for turn in (3, 1, 2)
        for number in range(count)
    ]


def test_a_conversation_is_whole_and_in_one_split(make_run, tmp_path):
    rows, out = turns(12), tmp_path / "set"
    rows[0]["error"], rows[1]["seconds"], rows[2]["take"], rows[3]["skip"] = "no", 3, None, "empty"
    flags = ("--format", "nemo", "--max-seconds", 2, "--test", 0.5, "--shuffle", "--drop-duplicates")
    quire("export", make_run(rows)[0], "-o", out, *flags)
    left_out = {"its conversation is not whole": 6, "too long": 1, "not spoken yet": 1}
    assert counts(out) == {"rows": 36, "exported": 26, "filtered": left_out, "failed": 1, "skipped": 1}
    found = items(out)
    assert not {i["conversation"] for i in found["train"]} & {i["conversation"] for i in found["test"]}
    for split in found.values():
        assert all(
            b["turn"] == 1 or b["id"] == f"{a['conversation']}.{a['turn'] + 1}" for a, b in pairwise(split)
        )
        assert all(item["speaker_name"] == item["voice"] for item in split)


@pytest.mark.parametrize(("layout", "channels"), [("mono", [0, 0, 0]), ("stereo", [0, 1, 0])])
def test_each_turn_is_where_its_times_say(make_run, tmp_path, layout, channels):
    import lhotse

    rows = turns(2)
    rows[2]["pause_after"] = 1.0
    run, samples = make_run(rows + texts(1))
    for format in ("hf", "lhotse"):
        quire("export", run, "-o", tmp_path / format, "--format", format, "--conversations", layout)
    assert counts(tmp_path / "hf")["filtered"] == {"not in a conversation": 1}
    cuts, rttm = lhotse.CutSet.from_shar(in_dir=tmp_path / "lhotse/train"), []
    found = pq.read_table(tmp_path / "hf/data").to_pylist()
    for item, cut in zip(found, cuts, strict=True):
        pcm = soundfile.read(io.BytesIO(item["audio"]["bytes"]), dtype="int16", always_2d=True)[0]
        lhotse.validate(cut, read_data=True)
        np.testing.assert_array_equal(cut.load_audio().T * 32768, pcm)
        assert (
            [turn["channel"] for turn in item["turns"]] == channels == [s.channel for s in cut.supervisions]
        )
        for turn, said in zip(item["turns"], cut.supervisions, strict=True):
            place = pcm[round(turn["start_s"] * RATE) : round(turn["end_s"] * RATE), turn["channel"]]
            np.testing.assert_array_equal(place, samples[turn["id"]])
            place[:] = 0
            assert (said.start, said.text, said.speaker) == (turn["start_s"], turn["text"], turn["voice"])
            rttm.append(
                (item["key"], round(said.start, 3), turn["channel"] + 1, said.speaker.replace(" ", "_"))
            )
        assert not pcm.any()
    gaps = [b["start_s"] - a["end_s"] for item in found for a, b in pairwise(item["turns"])]
    assert gaps[0] == pytest.approx(1) and len(set(gaps)) == 4 and all(0.15 <= g <= 0.7 for g in gaps[1:])
    read = lhotse.SupervisionSet.from_rttm(tmp_path / "hf/train.rttm")
    assert [(s.recording_id, s.start, s.channel, s.speaker) for s in read] == rttm
    again = ("export", run, "-o", tmp_path / "hf", "--conversations", layout)
    assert "Wrote 0 of 1" in quire(*again) and "Wrote 1 of 1" in quire(*again, "--seed", 1)


def test_joining_is_refused_where_it_cannot_work(make_run, tmp_path):
    command = ("export", make_run(texts(1))[0], "-o", tmp_path / "set", "--conversations", "mono")
    assert "needs a run of chats" in quire(*command, code=2)
    assert "holds single utterances" in quire(*command, "--format", "ljspeech", code=2)
