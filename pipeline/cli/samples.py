"""The audio files that `say` and `voices audition` write."""

from __future__ import annotations

from pathlib import Path

import soundfile

from engine.catalog import ModelInfo
from pipeline.files import locate
from pipeline.files.outputs import Output

_RATES = (16_000, 22_050, 24_000)
"""Those of the models. Recorders use higher ones."""


def sample_output(path: Path, info: ModelInfo) -> Output:
    """Refuses a file that cannot be an earlier sample, before the model is loaded."""
    try:
        found = soundfile.info(path) if path.is_file() else None
    except soundfile.SoundFileError:
        found = None
    looks_ours = found is not None and found.channels == 1 and found.samplerate in (info.sample_rate, *_RATES)
    output = Output(locate(path.absolute()), looks_ours=looks_ours)
    output.check()
    return output
