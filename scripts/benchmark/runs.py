"""Times the real driver, Ray actor and WAV writer, and reads the figures out of what they report."""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import soundfile

from pipeline.files import locate
from pipeline.manifest import write_manifest
from pipeline.run import Summary
from pipeline.store import RunFolder
from scripts import oracles
from scripts.benchmark import workload
from scripts.benchmark.options import Options

_GIB = 1 << 30
_KERNEL_CACHES = ("TRITON_CACHE_DIR", "FLASHINFER_WORKSPACE_BASE", "CUDA_CACHE_PATH")
_SECONDS_TO_STOP = 10


def speak(
    options: Options,
    checkpoint: Path,
    *,
    voices: int = 0,
    languages: Sequence[str] = ("english",),
    **settings: Any,
) -> dict[str, Any]:
    """Runs the workload, cloning that many voices in context. `settings` are more of `RunSettings`."""
    with tempfile.TemporaryDirectory(prefix="quire-run-") as name:
        scratch = Path(name)
        settings = run_settings(options, checkpoint, scratch / "run") | settings
        settings["manifest"] = str(_write_workload(scratch, options.rows, voices, languages))
        began = time.time()
        try:
            compiled = python(
                options, "-m", "scripts.benchmark.driver", json.dumps(settings), scratch / "summary"
            )
        except (TimeoutError, RuntimeError) as error:
            return {"error": str(error), "timeline": _timeline(_intervals(scratch / "run"))}
        summary: Summary = pickle.loads((scratch / "summary").read_bytes())
        intervals = _intervals(scratch / "run")
        checks = rows_by_check(scratch / "run")
    if summary.made != options.rows or len(summary.workers) != 1:
        raise RuntimeError(f"{len(summary.workers)} worker(s) made {summary.made} of {options.rows} rows.")
    reasons = summary.workers[0].acceleration.reasons
    if (
        options.portable
        and options.device == "cuda"
        and not any("QUIRE_PORTABLE" in each for each in reasons)
    ):
        raise RuntimeError("The worker did not take the portable path.")
    return (
        _figures(summary, began)
        | {"kernels_compiled": compiled, "rows_by_check": checks}
        | _memory(summary, intervals)
    )


def rows_by_check(out: Path) -> dict[str, int]:
    return dict(Counter(RunFolder.open(out).read_results(["check"])["check"].drop_null().to_pylist()))


def run_settings(options: Options, checkpoint: Path, out: Path) -> dict[str, Any]:
    names = ("accel", "device", "precision", "reproducible", "gpu_memory", "max_batch", "check")
    more = ("words", "keep_codes", "pack", "non_streaming_mode")
    passed_on = {name: getattr(options, name) for name in (*names, *more)}
    fixed = {"model": str(checkpoint), "out": str(out), "workers": 1, "forced_length": True}
    if options.check == "asr":
        fixed["asr_model"] = str(options.checkpoint(options.recogniser))
    if options.scores:
        fixed["score"] = "similarity,quality"
        fixed["similarity_model"] = str(options.checkpoint("resemblyzer"))
        fixed["quality_model"] = str(options.checkpoint("audiobox-aesthetics"))
    return {name: value for name, value in passed_on.items() if value is not None} | fixed


def python(options: Options, *arguments: str | Path) -> dict[str, int]:
    """Runs Python as the options allow. Gives how many kernels it compiled: none, if its caches were warm."""
    command: Sequence[str | Path] = [sys.executable, *arguments]
    if options.cores:
        cores = sorted(os.sched_getaffinity(0))[: options.cores]
        command = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]
    with tempfile.TemporaryDirectory(prefix="quire-kernels-") as empty:
        caches = {name: f"{empty}/{name}" for name in _KERNEL_CACHES if options.cold}
        environment = oracles.environment(None) | caches | {"QUIRE_PORTABLE": str(int(options.portable))}
        known = _kernels(environment)
        # Standard output is for the report alone.
        with subprocess.Popen(command, env=environment, stdout=sys.stderr) as process:
            try:
                process.wait(options.limit)
            except subprocess.TimeoutExpired:
                _stop(process)
                raise TimeoutError(f"stopped after {options.limit:.0f} s") from None
        if process.returncode:
            raise RuntimeError(f"The run ended with the code {process.returncode}; its messages are above.")
        return {name: count - known[name] for name, count in _kernels(environment).items()}


def _kernels(environment: dict[str, str]) -> dict[str, int]:
    triton = Path(environment.get("TRITON_CACHE_DIR", Path.home() / ".triton/cache"))
    flashinfer = Path(environment.get("FLASHINFER_WORKSPACE_BASE", Path.home()), ".cache/flashinfer")
    return {"triton": len(list(triton.glob("*/*.cubin"))), "flashinfer": len(list(flashinfer.rglob("*.so")))}


def _stop(process: subprocess.Popen[bytes]) -> None:
    # An interrupted driver shuts its Ray down.
    process.send_signal(signal.SIGINT)
    try:
        process.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()


def _write_workload(folder: Path, rows: int, voices: int, languages: Sequence[str]) -> Path:
    columns = {"text": [line.text for line in workload.lines(rows)]}
    columns["language"] = [languages[row % len(languages)] for row in range(rows)]
    if voices:
        transcripts = []
        for index in range(min(voices, rows)):
            clip, transcript = workload.clip(index)
            soundfile.write(folder / f"{index}.wav", clip.samples, clip.sample_rate)
            transcripts.append(transcript)
        columns["ref_audio"] = [f"{row % voices}.wav" for row in range(rows)]
        columns["ref_text"] = [transcripts[row % voices] for row in range(rows)]
    write_manifest(pa.table(columns), folder / "rows.parquet")
    return folder / "rows.parquet"


def _intervals(out: Path) -> list[dict[str, Any]]:
    """As far as the run got."""
    folder = RunFolder.find(locate(str(out)))
    return folder.throughput().to_pylist() if folder else []


def _timeline(intervals: list[dict[str, Any]]) -> dict[str, list[float]]:
    return {
        "wall_s": [interval["wall_s"] for interval in intervals],
        "audio_s": [interval["audio_s"] for interval in intervals],
        "batch": [interval["batch_size"] for interval in intervals],
        "gpu_gib": [interval["peak_memory"] / _GIB for interval in intervals],
        "worker_gib": [interval["host_memory"] / _GIB for interval in intervals],
    }


def _figures(summary: Summary, began: float) -> dict[str, Any]:
    (worker,) = summary.workers
    before, after = worker.warm_stats, worker.stats
    assert summary.first_row_at and summary.ray_ready_at
    parts = after.seconds_by_part
    return {
        "audio_s_per_s": summary.audio_s_per_s,
        "model": worker.model,
        "device": worker.acceleration.device_name,
        "accel": worker.acceleration.mode,
        "stepped_down": list(worker.acceleration.reasons),
        "rows": summary.made,
        "audio_s": summary.audio_s,
        "wall_s": summary.speaking_s,
        "start_up_s": summary.first_row_at - began,
        "ray_ready_s": summary.ray_ready_at - began,
        "steps": after.steps - before.steps,
        "mean_batch": (after.row_steps - before.row_steps) / max(1, after.steps - before.steps),
        "requeued": after.requeued,
        "seconds_by_part": {part: parts[part] - before.seconds_by_part.get(part, 0) for part in parts},
    }


def _memory(summary: Summary, intervals: list[dict[str, Any]]) -> dict[str, Any]:
    """Peaks, and how much they rose in the run's second half: nothing, if memory is flat."""
    timeline = _timeline(intervals)
    peaks = {name: timeline[name] for name in ("gpu_gib", "worker_gib")}
    return {
        "peak_memory": {name: peak[-1] for name, peak in peaks.items()}
        | {"driver_gib": summary.driver_memory / _GIB},
        "second_half_growth": {name: peak[-1] - peak[(len(peak) - 1) // 2] for name, peak in peaks.items()},
        "timeline": timeline,
    }
