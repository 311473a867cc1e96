"""Exports a run, and loads the sets with the trainers' own dataset classes, which the tests cannot install.

    python scripts/try_trainers.py RUN piper nemo datasets

They need `piper-tts[train]`, `nemo_toolkit[tts]` and `datasets[audio]`, best in an environment of their own.
"""

from __future__ import annotations

import json
import sys
import tempfile
from pathlib import Path

from pipeline.export import ExportSettings
from pipeline.export.build import export


def exported(run: str, out: Path, **settings: str) -> int:
    table = {"out": str(out), "resplit": True, **settings}
    return export([run], ExportSettings.from_table(table)).totals.items["split"]["train"]


def piper(run: str, out: Path) -> str:
    from piper.train.vits.dataset import VitsDataModule

    count = exported(run, out, format="ljspeech")
    items = [json.loads(line) for line in (out / "train.jsonl").read_text().splitlines()]
    speakers = len({item["speaker"] for item in items})
    for name, voices in {"metadata": 1, "speakers" if speakers > 1 else "metadata": speakers}.items():
        data = VitsDataModule(
            out / f"{name}.csv",
            out / f"{name}-cache",
            "en-us",
            out / "config.json",
            "trial",
            audio_dir=out / "wavs",
            num_speakers=voices,
            validation_split=0,
            num_test_examples=0,
            trim_silence=False,
        )
        data.prepare_data()
        data.setup("fit")
        found = [data.train_dataset[place].text for place in range(len(data.train_dataset))]
        wanted = [" ".join(item["spoken"].replace("|", " ").split()) for item in items]
        assert sorted(map(str.strip, found)) == sorted(wanted), found
    return f"{count} items of {speakers} speaker(s), each with its text"


def nemo(run: str, out: Path) -> str:
    from nemo.collections.common.tokenizers.text_to_speech.tts_tokenizers import EnglishCharsTokenizer
    from nemo.collections.tts.data.dataset import TTSDataset

    count = exported(run, out, format="nemo", path_prefix=str(out))
    data = TTSDataset(
        str(out / "train.jsonl"),
        22_050,
        EnglishCharsTokenizer(),
        sup_data_types=["speaker_id"],
        sup_data_path=out / "made",
    )
    audio, _, _, _, speakers = data._collate_fn([data[place] for place in range(len(data))])
    assert len(audio) == count and audio.abs().amax(1).min() > 0
    return f"a batch of {tuple(audio.shape)}, with the speakers {speakers.tolist()}"


def datasets(run: str, out: Path) -> str:
    """For a run of conversations."""
    from datasets import load_dataset

    for format, column in (("hf", "audio"), ("webdataset", "wav")):
        count = exported(run, out / format, format=format, conversations="stereo")
        rows = load_dataset(str(out / format), cache_dir=str(out / "cache"))["train"]
        shapes = [tuple(row[column].get_all_samples().data.shape) for row in rows]
        assert [channels for channels, _ in shapes] == [2] * count
    return f"decoded {shapes}"


def main(run: str, *names: str) -> None:
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            trial = {"piper": piper, "nemo": nemo, "datasets": datasets}[name]
            print(f"{name}: {trial(run, Path(folder))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
