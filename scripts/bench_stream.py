#!/usr/bin/env python3
"""Measures streaming on a Qwen3-TTS CustomVoice checkpoint, and prints JSON."""

import asyncio
import json
import multiprocessing
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from engine import Model
from scripts import checkpoints, oracles
from scripts.benchmark import streams, workload

CHECKPOINT = "Qwen3-TTS-12Hz-1.7B-CustomVoice"
CHUNK_SIZES = (1, 4)
LOAD_CHUNK_SIZE = 4
CLIENTS_A_PROCESS = 128
RAMP_S = 2.0
PEER_LIMIT_S = 90


@click.command(help=__doc__)
@click.option(
    "--model", "folder", type=click.Path(exists=True, path_type=Path), help="[default: a random 1.7B]"
)
@click.option("--tiny", is_flag=True, help="A tiny random checkpoint, to try the script on a CPU.")
@click.option("--streams", "count", default=512, show_default=True, help="How many run at once.")
@click.option("--seconds", default=10.0, show_default=True, help="A stream's length; over HTTP, the mean.")
@click.option("--samples", default=8, show_default=True, help="Requests for each idle figure.")
@click.option("--accel", default="auto", show_default=True)
@click.option("--peer", is_flag=True, help="Also time faster-qwen3-tts, which needs an NVIDIA card.")
def main(
    folder: Path | None, tiny: bool, count: int, seconds: float, samples: int, accel: str, peer: bool
) -> None:
    began = time.perf_counter()
    # `timeout` ends it with SIGTERM, and the figures so far should still be printed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 65_536), most_files))
    lines = workload.lines(samples)
    report: dict[str, Any] = {}

    def mark(part: str) -> None:
        click.echo(f"{time.perf_counter() - began:5.1f} s: {part}", err=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or checkpoints.cached(
            CHECKPOINT, Path(scratch), tiny=tiny, device="cpu" if tiny else "cuda"
        )
        try:
            if peer:
                mark("faster-qwen3-tts")
                report["faster_qwen3_tts"] = _peer(folder, lines)
            mark("loading")
            with Model(folder, accel=accel) as model:
                report |= {"model": model.info.label, **vars(model.acceleration)}
                mark("idle")
                _idle(model, lines, report)
                mark("together")
                report["together"] = _together(model, count, seconds)
                mark("HTTP")
                report["http"] = asyncio.run(_http(model, lines, count, seconds))
        finally:
            print(json.dumps(report | {"total_s": round(time.perf_counter() - began, 1)}, indent=2))


def _peer(folder: Path, lines: list[workload.Line]) -> dict[str, Any]:
    """Before our engine loads, so that each has the card to itself."""
    task = {"folder": str(folder), "texts": [line.text for line in lines], "chunk_sizes": CHUNK_SIZES}
    command = [sys.executable, "-m", "scripts.benchmark.stream_peer", json.dumps(task)]
    try:
        done = subprocess.run(
            command,
            env=oracles.environment("qwen-peers"),
            capture_output=True,
            text=True,
            timeout=PEER_LIMIT_S,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        return {"error": f"{type(error).__name__}: {str(error.stderr)[-1500:]}"}
    result = json.loads(done.stdout.splitlines()[-1])
    waits = {f"chunk_size_{size}": streams.milliseconds(waits) for size, waits in result["waits"].items()}
    return {"release": result["release"], "first_audio_ms": waits}


def _idle(model: Model, lines: list[workload.Line], report: dict[str, Any]) -> None:
    report["first_audio_ms"] = ours = {}
    for size in CHUNK_SIZES:
        streams.first_audio(model, lines, size)
        ours[f"chunk_size_{size}"] = streams.first_audio(model, lines, size)
    if theirs := report.get("faster_qwen3_tts", {}).get("first_audio_ms"):
        report["times_sooner"] = {key: round(theirs[key]["median"] / ours[key]["median"], 1) for key in ours}


def _together(model: Model, count: int, seconds: float) -> dict[str, Any]:
    lines = [workload.Line(line.text, seconds) for line in workload.lines(count)]
    # Streams that end one after another meet every batch size, as a server's warm-up does.
    rehearsal = [
        workload.Line(line.text, 0.32 * (count // number).bit_length())
        for number, line in enumerate(lines, 1)
    ]
    streams.all_at_once(model, rehearsal, LOAD_CHUNK_SIZE)
    return {"chunk_size": LOAD_CHUNK_SIZE} | streams.summary(
        streams.all_at_once(model, lines, LOAD_CHUNK_SIZE)
    )


async def _http(model: Model, lines: list[workload.Line], count: int, seconds: float) -> dict[str, Any]:
    """The server of `pipeline serve` around the loaded model, with its clients in other processes."""
    from pipeline.manifest import Voices
    from pipeline.server.app import Server
    from pipeline.server.refusals import Limits
    from pipeline.server.voices import VoiceStore

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    server = Server(model._stepper, VoiceStore(model.info, Voices(), max_uploads=0), Limits())
    processes = -(-count // CLIENTS_A_PROCESS)
    spawn = multiprocessing.get_context("spawn")
    with socket.create_server(("127.0.0.1", 0)) as listener, ProcessPoolExecutor(processes, spawn) as pool:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        serving = asyncio.create_task(server.run(listener, stop, lambda: None))

        async def listen(lines: list[workload.Line], clients: int, parts: int, ramp: float) -> dict[str, Any]:
            shares = [(lines[part::parts], len(range(part, clients, parts))) for part in range(parts)]
            heard = await asyncio.gather(
                *(
                    loop.run_in_executor(pool, streams.over_http, url, *share, LOAD_CHUNK_SIZE, ramp)
                    for share in shares
                )
            )
            return {"clients": clients} | streams.summary([one for part in heard for one in part])

        try:
            short = [workload.Line(line.text, 0.64) for line in lines]
            await listen(short, processes, processes, 0)  # Starts the clients' processes.
            idle = await listen(short, 1, 1, 0)
            scale = 2 * seconds / (workload.SHORTEST + workload.LONGEST)
            mix = [workload.Line(line.text, scale * line.seconds) for line in workload.lines(2 * count)]
            loaded = await listen(mix, count, processes, RAMP_S)
        finally:
            stop.set()
            await serving
    return {
        "chunk_size": LOAD_CHUNK_SIZE,
        "idle_first_audio_ms": idle["first_audio_ms"],
        "under_load": loaded,
    }


if __name__ == "__main__":
    main()
