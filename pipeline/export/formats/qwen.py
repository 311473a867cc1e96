"""The input of Qwen3-TTS's fine-tuning script.

It trains one speaker, and can batch only rows whose `ref_audio` has one length. So each speaker has a list,
and all its rows name the same reference.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

from engine.qwen3.family import FAMILY as QWEN3
from pipeline.export.formats.base import Entries, Format
from pipeline.export.items import json_line
from pipeline.store.takes import safe_name

_BEST_REFERENCE_SECONDS = 10
_CODEC = QWEN3.codec and QWEN3.codec.name


class Qwen(Format):
    loading = (
        "From this folder, give a speaker's list to Qwen3-TTS's `finetuning/prepare_data.py --input_jsonl`, "
        "or if its rows have `audio_codes`, straight to `sft_12hz.py --train_jsonl`. "
        "`text` is the spoken form there, and `written` the text as written."
    )
    sample_rate = 24_000
    lists_paths = True

    def lists(self, entries: Entries) -> Iterator[tuple[str, bytes]]:
        # From the training split where the speaker has one, so that no held-out take is trained on.
        best: dict[str, tuple[bool, float, str]] = {}
        for split, item, path in entries():
            merit = (split != "train", abs(item["duration_s"] - _BEST_REFERENCE_SECONDS), path)
            best[item["speaker"]] = min(best.get(item["speaker"], merit), merit)
        for split, item, path in entries():
            speaker = item["speaker"]
            name = split
            if len(best) > 1:
                name += f"-{safe_name(speaker)}-{hashlib.sha256(speaker.encode()).hexdigest()[:8]}"
            texts = {"text": item[self.layout.said], "written": item.get("written", item["text"])}
            own = {"audio": self.listed(path), "ref_audio": self.listed(best[speaker][-1])}
            codes, codec = self.layout.codes, self.layout.codec
            if codes and codec and item[codec] == _CODEC:
                own["audio_codes"] = item.pop(codes)
            yield f"{name}.jsonl", json_line(own | item | texts)
