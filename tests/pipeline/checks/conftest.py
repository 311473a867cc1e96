import csv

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
