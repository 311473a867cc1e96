"""Runs ffmpeg and ffprobe, never through a shell."""

from __future__ import annotations

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from engine.speech import wav_header
from pipeline.errors import Refusal

Samples = NDArray[np.float32]

INSTALL = (
    "Install it with `sudo apt-get install ffmpeg` (Debian, Ubuntu), `brew install ffmpeg` (macOS), "
    "`winget install ffmpeg` (Windows) or `conda install -c conda-forge ffmpeg`."
)
# Chapters run side by side, so threads inside one process would only cost memory.
_FFMPEG = ("ffmpeg", "-nostdin", "-v", "error", "-y", "-filter_threads", "1")
_ENDLESS_WAV = ("-f", "wav", "-ignore_length", "1", "-max_size", "131072", "-i", "pipe:0")
_PIPE_BYTES = 1 << 20


class EncodingError(Refusal):
    """ffmpeg failed, or what it wrote does not read back as it should."""

    exit_code = 1


def require() -> None:
    for program in ("ffmpeg", "ffprobe"):
        if shutil.which(program) is None:
            raise Refusal(f"Audiobooks need ffmpeg, and `{program}` is not on the PATH. {INSTALL}")


def encode(blocks: Iterable[Samples], rate: int, output: Sequence[str | Path]) -> None:
    """Sends the samples as an endless WAV, which unlike raw samples ffmpeg can read in large packets."""
    feed([*_ENDLESS_WAV, *output], itertools.chain([wav_header(rate, floats=True)], blocks))


def stretch(blocks: Iterable[Samples], rate: int, tempo: float) -> Iterator[Samples]:
    """The same sound at another pace and the same pitch. `blocks` is read on another thread."""
    command = [*_FFMPEG, *_ENDLESS_WAV, "-af", f"atempo={tempo!r}", "-f", "f32le", "pipe:1"]
    with (
        ThreadPoolExecutor(1) as feeder,
        _process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process,
    ):
        assert process.stdout
        fed = feeder.submit(_pour, itertools.chain([wav_header(rate, floats=True)], blocks), process)
        while data := process.stdout.read(_PIPE_BYTES):
            yield np.frombuffer(data, "<f4")
        fed.result()


def _pour(blocks: Iterable[bytes | Samples], process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    # If ffmpeg ends early, its own message says more than the broken pipe does.
    with suppress(BrokenPipeError), process.stdin:
        for block in blocks:
            process.stdin.write(block if isinstance(block, bytes) else block.data)


def _widen(pipe: IO[bytes] | None) -> None:
    """With a pipe of the usual size, the two processes wake each other for every few frames."""
    if pipe and sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


@contextmanager
def _process(command: Sequence[str | Path], **pipes: Any) -> Iterator[subprocess.Popen[bytes]]:
    # Messages go to a file: a second pipe could fill up while the first is being served.
    with tempfile.TemporaryFile() as log:
        streams = {"stdin": subprocess.DEVNULL, "stderr": log, **pipes}
        with subprocess.Popen(command, **streams) as process:
            _widen(process.stdin or process.stdout)
            try:
                yield process
            except BaseException:
                process.kill()
                raise
            finally:
                if process.stdin:
                    with suppress(BrokenPipeError):
                        process.stdin.close()
        if process.returncode:
            log.seek(0)
            message = " ".join(log.read().decode(errors="replace").splitlines()[-3:])
            raise EncodingError(f"{command[0]} ended with status {process.returncode}. {message}".strip())


def feed(arguments: Sequence[str | Path], blocks: Iterable[bytes | Samples]) -> None:
    """Runs ffmpeg with `blocks` as its standard input."""
    with _process([*_FFMPEG, *arguments], stdin=subprocess.PIPE) as process:
        _pour(blocks, process)


def decode(path: Path, container: str, block_samples: int) -> Iterator[Samples]:
    """The audio of a mono file, in blocks of which only the last can be short."""
    command = [
        *_FFMPEG,
        *("-threads", "1", "-f", container, "-i", str(path.absolute())),
        # Otherwise ffmpeg converts and writes every 1,024 samples by themselves.
        *("-af", "asetnsamples=32768:p=0,aformat=flt"),
        *("-flush_packets", "0", "-f", "f32le", "pipe:1"),
    ]
    with _process(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while data := process.stdout.read(block_samples * 4):
            yield np.frombuffer(data, "<f4")


def probe(path: Path) -> dict[str, Any]:
    """A file's streams and chapters, as ffprobe reads them."""
    sections = ("-show_streams", "-show_chapters")
    command = ["ffprobe", "-v", "error", "-of", "json", *sections, str(path.absolute())]
    with _process(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        report = process.stdout.read()
    return json.loads(report)
