"""A run folder of any size with made-up results, for trying the report. Only its worst takes have files."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from engine.speech import to_pcm
from pipeline.files import locate
from pipeline.store import RunFolder, RunWriter, StagedRows, encode_take
from scripts.benchmark import workload

VOICES = ("narrator", "guest", "child")
FAILS_EVERY = 100
KINDS = ("last_word", "missing_words", "last_word", "loop")
WORKERS, INTERVALS, INTERVAL_SECONDS = 4, 60, 30.0
_BATCH = 32_768
_TEXTS = 997


def write(path: Path, rows: int) -> RunFolder:
    """Every hundredth row has failed, for want of its last word."""
    clip, _ = workload.clip(0)
    folder = RunFolder(locate(path), {})
    for name in ("audio/take.wav", "rejected/take.wav"):
        (folder.root / name).write_bytes(*encode_take(to_pcm(clip.samples), clip.sample_rate, "wav"))
    lines = workload.lines(_TEXTS)
    spans = [np.arange(start, min(start + _BATCH, rows)) for start in range(0, rows, _BATCH)]
    with folder.writing() as writer:
        writer.write_info(models=[{"name": "made-up results", "random_weights": False}])
        writer.write_rows(StagedRows((_rows(span, lines) for span in spans), _rows(spans[0], lines).schema))
        accepted = 0.0
        for span in spans:
            writer.append(entries := _entries(span, lines))
            accepted += entries["duration_s"].to_numpy()[span % FAILS_EVERY > 0].sum()
        _write_intervals(writer, rows, accepted)
    return folder


def _rows(numbers: np.ndarray, lines: list[workload.Line]) -> pa.RecordBatch:
    return pa.record_batch(
        {
            "id": pa.array(numbers).cast(pa.string()),
            "text": pa.array([line.text for line in lines]).take(numbers % _TEXTS),
            "voice": pa.array(VOICES).take(numbers % len(VOICES)),
            "skip": pa.nulls(len(numbers), pa.string()),
            "row_hash": numbers + 1,
        }
    )


def _entries(numbers: np.ndarray, lines: list[workload.Line]) -> pa.Table:
    failed, texts = numbers % FAILS_EVERY == 0, numbers % _TEXTS
    heard = [line.text.lower() for line in lines] + [line.text.lower().rpartition(" ")[0] for line in lines]
    pace = 1 + 0.2 * (numbers % len(VOICES))
    return pa.table(
        {
            "id": pa.array(numbers).cast(pa.string()),
            "row_hash": numbers + 1,
            "event": pa.repeat("take", len(numbers)),
            "status": np.where(failed, "failed", "ok"),
            "attempts": np.where(failed, 3, 1),
            "duration_s": np.array([line.seconds for line in lines])[texts] * pace,
            "audio_path": pa.array(["audio/take.wav", None]).take(failed.astype(int)),
            "rejected_path": pa.array([None, "rejected/take.wav"]).take(failed.astype(int)),
            "error_kind": pa.array(KINDS).take(pa.array(numbers // FAILS_EVERY % len(KINDS), mask=~failed)),
            "check_score": np.random.default_rng(numbers[0]).uniform(0, 0.99, len(numbers)) + failed,
            "transcript": pa.array(heard).take(texts + _TEXTS * failed),
        }
    )


def _write_intervals(writer: RunWriter, rows: int, audio_s: float) -> None:
    shares = np.random.default_rng(0).uniform(0.9, 1.1, (WORKERS, INTERVALS))
    shares[0, INTERVALS // 2 :] /= 2
    shares /= shares.sum()
    writer.append_intervals(
        [
            {
                "worker": f"node-{worker}",
                "started_at": round(1e6 * INTERVAL_SECONDS * interval),
                "wall_s": INTERVAL_SECONDS,
                "rows": round(rows * share),
                "audio_s": audio_s * share,
                "gpu": "made-up GPU",
            }
            for (worker, interval), share in np.ndenumerate(shares)
        ]
    )
