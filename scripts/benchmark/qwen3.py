"""The cases for Qwen3-TTS."""

import tempfile
import time
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from engine.catalog import describe
from pipeline.store import RunFolder
from scripts.benchmark import host, points, runs, workload
from scripts.benchmark.options import Options

PRESETS, CLONES = "Qwen3-TTS-12Hz-{size}-CustomVoice", "Qwen3-TTS-12Hz-{size}-Base"

# The largest first, in case time runs out. Above 1,024 their cache and hidden states outgrow the card.
_MAKERS_BATCHES = (1024, 128, 8, 1)
_FASTER_SECONDS = 8
# `preset` gives the point at a full batch.
_SWEEP_BATCHES = (1, 8, 32, 128, 512)


def preset(options: Options) -> dict[str, Any]:
    result = runs.speak(options, options.checkpoint(PRESETS))
    if not options.tiny and (ceiling := host.qwen3_ceiling(result.get("device", ""), options.size)):
        result |= {"ceiling": ceiling, "share_of_ceiling": result["audio_s_per_s"] / ceiling}
    return result


def clone(options: Options) -> dict[str, Any]:
    return runs.speak(options, options.checkpoint(CLONES), voices=workload.VOICES)


def multilingual(options: Options) -> dict[str, Any]:
    checkpoint = options.checkpoint(PRESETS)
    others = [language for language in describe(str(checkpoint)).languages if language != "en"]
    return runs.speak(options, checkpoint, languages=others)


def sweep(options: Options) -> dict[str, Any]:
    return points.measure(
        "scripts.benchmark.sweep",
        "sweep",
        options.checkpoint(PRESETS),
        packages=None,
        limit=options.limit,
        batches=options.batch_sizes(_SWEEP_BATCHES),
        **{name: getattr(options, name) for name in ("accel", "device", "gpu_memory")},
    )


def book(options: Options) -> dict[str, Any]:
    if not Path(options.book).is_file():
        raise FileNotFoundError(f"There is no {options.book}. --book names a book, or its plan as .parquet.")
    with tempfile.TemporaryDirectory(prefix="quire-book-") as name:
        manifest, out, planning = Path(options.book), Path(name, "run"), None
        if manifest.suffix != ".parquet":
            # Only for the tokenizer's words: the run that is timed plans the book itself.
            manifest, began = Path(name, "book.parquet"), time.time()
            runs.python(options, "-m", "pipeline", "plan", options.book, "-o", manifest)
            planning = time.time() - began
        checkpoint = options.checkpoint(PRESETS)
        if not options.tiny:
            checkpoint = _knowing_the_words(checkpoint, manifest, Path(name, checkpoint.name))
        flags = [
            f"--{key.replace('_', '-')}{'' if value is True else f'={value}'}"
            for key, value in runs.run_settings(options, checkpoint, out).items()
        ]
        began = time.time()
        compiled = runs.python(options, "-m", "pipeline", "run", options.book, *flags)
        wall = time.time() - began
        intervals, checks = RunFolder.open(out).throughput().to_pylist(), runs.rows_by_check(out)
    audio = sum(interval["audio_s"] for interval in intervals)
    return {
        "audio_s_per_s": audio / wall,
        "command_to_exit_s": wall,
        "start_up_s": intervals[0]["started_at"].timestamp() - began,
        "wall_s": sum(interval["wall_s"] for interval in intervals),
        "kernels_compiled": compiled,
        "rows_by_check": checks,
        "plan_s": planning,
        "book": Path(options.book).name,
        "device": intervals[0]["gpu"],
        "accel": intervals[0]["accel"],
        "rows": sum(interval["rows"] for interval in intervals),
        "audio_s": audio,
    }


def _knowing_the_words(checkpoint: Path, manifest: Path, folder: Path) -> Path:
    """The published tokenizer has a token for most of a book's words, so this one has to learn them."""
    from scripts.checkpoints.qwen3 import with_vocabulary

    texts = [row.get("spoken") or row["text"] for row in pq.read_table(manifest).to_pylist()]
    return with_vocabulary(checkpoint, folder, texts)


def makers(options: Options) -> dict[str, Any]:
    return _peer("makers", options, rows=options.rows, batches=options.batch_sizes(_MAKERS_BATCHES))


def faster(options: Options) -> dict[str, Any]:
    return _peer("faster", options, seconds=_FASTER_SECONDS)


def _peer(name: str, options: Options, **arguments: Any) -> dict[str, Any]:
    module, checkpoint = "scripts.benchmark.qwen3_peers", options.checkpoint(PRESETS)
    return points.measure(
        module,
        name,
        checkpoint,
        packages="qwen-peers",
        limit=options.limit,
        device=options.device,
        **arguments,
    )
