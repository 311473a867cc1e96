"""Times Kokoro beside the kokoro-onnx package, for each file of weights and number of threads.

    python -m scripts.bench_kokoro FOLDER --peer PYTHON

FOLDER has Kokoro's layout, and PYTHON has kokoro-onnx. The two take turns, sentence by sentence, so that a
busy machine slows both alike. Each gets the text, and trims its own silence. Prints a table.
"""

from __future__ import annotations

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

TEXTS = (
    "Do you not want to know who has taken it?",
    "It is a truth universally acknowledged, that a single man in possession of a good fortune must be in "
    "want of a wife.",
    "This was invitation enough.",
)
_LOOP = """
import json, time
for line in sys.stdin:
    wall, cpu = time.perf_counter(), time.process_time()
    seconds = speak(line.strip())
    print(json.dumps([seconds, time.perf_counter() - wall, time.process_time() - cpu]), flush=True)
"""
_OURS = """
import sys, engine
model = engine.load(sys.argv[1], threads=int(sys.argv[2]))
def speak(text):
    model.add(engine.Request(id="", text=text, voice=engine.Voice(preset="af_heart")))
    while not (events := model.step()):
        pass
    return events[-1].duration
"""
_PEER = """
import glob, sys, kokoro_onnx, onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(sys.argv[2])
session = onnxruntime.InferenceSession(glob.glob(sys.argv[1] + "/onnx/*")[0], options)
model = kokoro_onnx.Kokoro.from_session(session, sys.argv[1] + "/voices.npz")
speak = lambda text: len(model.create(text, "af_heart")[0]) / 24000
"""


@contextlib.contextmanager
def alone(weights: Path) -> Iterator[str]:
    """A folder with just these weights, and the voice as each program reads it."""
    source = weights.parents[1].resolve()
    with tempfile.TemporaryDirectory() as name:
        Path(name, "onnx").mkdir()
        for part in ("config.json", "tokenizer.json", "voices", f"onnx/{weights.name}"):
            Path(name, part).symlink_to(source / part)
        voice = np.fromfile(source / "voices/af_heart.bin", "<f4").reshape(-1, 1, 256)
        np.savez(Path(name, "voices.npz"), af_heart=voice)
        yield name


def ask(program: subprocess.Popen[str], text: str) -> list[float]:
    assert program.stdin and program.stdout
    print(text, file=program.stdin, flush=True)
    return json.loads(program.stdout.readline())


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--peer", required=True, metavar="PYTHON")
@click.option("--threads", "counts", multiple=True, default=(1, 2), show_default=True)
@click.option("--rounds", default=2, show_default=True)
def main(folder: Path, peer: str, counts: tuple[int, ...], rounds: int) -> None:
    print("| Weights | Threads | Program | Audio, s | Per CPU second | Per second |\n" + "| --- " * 6 + "|")
    programs = {"Quire": (sys.executable, _OURS), "kokoro-onnx": (peer, _PEER)}
    for weights in sorted(folder.glob("onnx/*.onnx")):
        for threads in counts:
            with alone(weights) as model, contextlib.ExitStack() as stack:
                running = {}
                for name, (python, code) in programs.items():
                    command = [python, "-c", code + _LOOP, model, str(threads)]
                    started = subprocess.Popen(
                        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
                    )
                    running[name] = stack.enter_context(started)
                    ask(started, "Ready.")
                turns = [[ask(program, text) for program in running.values()] for text in TEXTS * rounds]
            for name, (audio, wall, cpu) in zip(running, np.sum(turns, 0), strict=True):
                figures = f"{audio:.1f} | {audio / cpu:.2f} | {audio / wall:.2f}"
                print(f"| {weights.name} | {threads} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
