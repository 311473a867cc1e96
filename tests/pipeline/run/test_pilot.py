import numpy as np
import pyarrow as pa
import pytest

from pipeline.run.planning.pilot import Forecast, Pilot


def batches(texts, voices):
    table = pa.table({"text": texts, "voice": voices})
    starts = range(0, len(texts), 300)
    for start, batch in zip(starts, table.to_batches(300), strict=True):
        yield batch, start + np.arange(len(batch))


def test_a_pilot_has_the_manifests_mix_of_voices_and_lengths():
    lengths = np.random.default_rng(0).integers(5, 400, 1000)
    # Every tenth row, so that rows at even steps would all have one voice.
    voices = np.array(["guest" if row % 10 == 0 else "host" for row in range(1000)])
    chosen = Pilot(batches(["a" * length for length in lengths], voices), 50).positions
    assert len(set(chosen)) == 50
    assert (voices[chosen] == "guest").sum() == 5
    assert lengths[chosen].mean() == pytest.approx(lengths.mean(), rel=0.03)
    assert np.histogram(chosen, 4, (0, 1000))[0].min() > 4


def test_a_limit_beyond_the_rows_left_takes_them_all():
    assert Pilot(batches(["a", "b"], ["x", None]), 9).positions.tolist() == [0, 1]
    assert not len(Pilot([], 9).positions)


def test_the_forecast_warns_of_a_full_disk_and_of_a_pilot_too_small():
    figures = {"rows": 5000, "audio_s": 36_000, "wall_s": 90, "disk_bytes": 1_700_000_000}
    assert Forecast(**figures, free_bytes=10**10, rows_for_full_speed=None).lines() == [
        "Forecast for the other 5,000 row(s): 10:00:00 of audio, 0:01:30 to make, 1.7 GB on disk."
    ]
    _, small, full = Forecast(**figures, free_bytes=10**8, rows_for_full_speed=4096).lines()
    assert "--limit 4096" in small
    assert "Only 100.0 MB is free" in full
