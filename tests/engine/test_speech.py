import io

import numpy as np
import pytest
import soundfile

from engine.speech import wav_header


@pytest.mark.parametrize("dtype", ["int16", "float32"])
@pytest.mark.parametrize("sized", [True, False])
def test_a_wav_header_is_read_by_libsndfile(dtype, sized):
    samples = np.arange(-50, 50).astype(dtype)
    header = wav_header(22_050, *[samples.nbytes] * sized, floats=dtype == "float32")
    read, rate = soundfile.read(io.BytesIO(header + samples.tobytes()), dtype=dtype)
    assert rate == 22_050 and np.array_equal(read, samples)
