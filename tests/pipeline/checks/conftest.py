import csv
import json

import pytest
import soundfile

from pipeline.checks import Take


@pytest.fixture(scope="session")
def recordings(shared):
    """People reading: one long take, then two short ones."""
    voices = shared / "inputs/voices"
    takes = []
    for row in csv.DictReader((voices / "transcripts.tsv").read_text().splitlines(), delimiter="\t"):
        pcm, rate = soundfile.read(voices / row["file"], dtype="int16")
        takes.append(Take(id=row["file"], text=row["text"], pcm=pcm, sample_rate=rate))
    return takes


@pytest.fixture(scope="session")
def real_index(shared):
    """By file: what is known of the takes that the published Qwen3-TTS and OmniVoice weights made."""
    lines = (shared / "inputs/takes/index.jsonl").read_text("utf-8").splitlines()
    return {line["file"]: line for line in map(json.loads, lines)}


@pytest.fixture(scope="session")
def real_take(shared, real_index):
    def read(file):
        pcm, rate = soundfile.read(shared / "inputs/takes" / file, dtype="int16")
        line = real_index[file]
        return Take(id=file, text=line["text"], language=line["language"], pcm=pcm, sample_rate=rate)

    return read
