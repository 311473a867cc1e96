"""The job that ships, from chats to two-channel sets, with Kokoro in place of Qwen3-TTS."""

import io
import shutil

import numpy as np
import pytest
import soundfile
import tomlkit

from pipeline.store import RunFolder
from tests.pipeline.run.helpers import MANIFESTS, quire


@pytest.mark.long
def test_datasets_and_lhotse_load_the_scored_and_timed_chats(kokoro, tmp_path, monkeypatch):
    import datasets
    import lhotse

    job = tomlkit.parse((MANIFESTS.parent / "jobs/conversations.toml").read_text())
    job["model"], job["cast"]["voices"] = str(kokoro), ["af_heart", "am_michael", "bf_emma", "bm_george"]
    shutil.copytree(MANIFESTS, tmp_path / "manifests")
    (tmp_path / "jobs").mkdir()
    (file := tmp_path / "jobs/conversations.toml").write_text(tomlkit.dumps(job))
    quire("run", file, "--device", "cpu", "--workers", 1)

    turns = RunFolder.open(tmp_path / "runs/conversations").read_results().to_pylist()
    assert len(turns) == 6 and all(turn["wer"] < 0.3 and turn["quality"] > 6 for turn in turns)
    assert all(turn["similarity"] > 0.7 for turn in turns)

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    chats = datasets.load_dataset(str(tmp_path / "runs/conversations-hf"), cache_dir=str(tmp_path / "cache"))
    # Its own decoder is torchcodec, which is tied to one release of torch.
    chats = {chat["key"]: chat for chat in chats["train"].cast_column("audio", datasets.Audio(decode=False))}
    cuts = list(lhotse.CutSet.from_shar(in_dir=tmp_path / "runs/conversations-lhotse/train"))
    assert len(chats) == len(cuts) == 2
    for cut in cuts:
        chat, channels = chats[cut.id], cut.load_audio()
        assert np.array_equal(soundfile.read(io.BytesIO(chat["audio"]["bytes"]))[0].T, channels)
        user, assistant, again = cut.supervisions
        assert user.speaker == again.speaker != assistant.speaker
        for turn, own in zip(cut.supervisions, (0, 1, 0), strict=True):
            heard = channels[:, round(turn.start * cut.sampling_rate) : round(turn.end * cut.sampling_rate)]
            assert heard[own].std() > 0.01 and not heard[1 - own].any()
        words = [word for turn in cut.supervisions for word in turn.alignment["word"]]
        assert [word.symbol for word in words] == [word["word"] for word in chat["words"]]
        assert len(words) > 15 and not any("[" in word.symbol for word in words)
