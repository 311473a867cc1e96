"""Starts Python programs as forks of one process that has already imported Ray and Quire.

Those imports are nine tenths of what replacing a killed worker costs. A launcher stands in for the
interpreter, and waits while the fork does its work. Each is a process of its own, and dies with the other.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import psutil

_IMPORTS = ("ray", "pipeline.cli.run", "pipeline.run.steps", "scripts.stand_in.engine")
_LATER_IMPORTS = (
    *("numpy.random", "pandas", "pyarrow.acero", "pyarrow.dataset", "pydantic.v1", "pipeline.jobs.steps"),
    *("ray._common.pydantic_compat", "ray._common.usage.usage_lib", "ray._private.arrow_serialization"),
)
"""Each process would import these at their first use, where they are installed."""
_LAUNCHER = """#!{python} -SE
import _socket, marshal, os, sys
link = _socket.socket(_socket.AF_UNIX)
link.connect({address!r})
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in range(3))
link.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
link.sendall(marshal.dumps((sys.argv[1:], dict(os.environ), os.getcwd(), os.getpid())))
code = link.recv(1)
os._exit(code[0]) if code else os.kill(os.getpid(), 9)
"""
_forks: Path | None = None


@contextlib.contextmanager
def forking() -> Iterator[None]:
    """Meanwhile `sys.executable` is the launcher."""
    global _forks
    with tempfile.TemporaryDirectory(prefix="q") as name, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address := f"{name}/socket")
        listener.listen()
        (launcher := Path(name, "python")).write_text(
            _LAUNCHER.format(python=sys.executable, address=address)
        )
        launcher.chmod(0o700)
        command = [sys.executable, "-m", "scripts.stand_in.forks", str(listener.fileno()), name]
        with (
            subprocess.Popen(command, pass_fds=[listener.fileno()], stdin=subprocess.PIPE),
            mock.patch.object(sys, "executable", str(launcher)),
        ):
            _forks = Path(name)
            try:
                yield
            finally:
                _forks = None


def fork_of(process: psutil.Process) -> psutil.Process:
    """The process that does a launcher's work. Any other process does its own."""
    if _forks:
        with contextlib.suppress(OSError, ValueError, psutil.NoSuchProcess):
            return psutil.Process(int((_forks / str(process.pid)).read_text()))
    return process


def _serve(listener: socket.socket, folder: Path) -> None:
    for name in _IMPORTS:
        importlib.import_module(name)
    for name in _LATER_IMPORTS:
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
    gc.freeze()  # Or each fork's collector would copy all the pages.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as link:
            if not os.fork():
                code = 1
                try:
                    listener.close()
                    code = _run(link, folder)
                except BaseException:
                    traceback.print_exc()
                finally:
                    with contextlib.suppress(OSError):
                        sys.stdout.flush()
                        link.send(bytes([code]))
                    os._exit(code)


def _run(link: socket.socket, folder: Path) -> int:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setpgid(0, 0)  # Ray kills a dead worker's whole group.
    for number, stream in enumerate(socket.recv_fds(link, 1, 3)[1]):
        os.dup2(stream, number)
        os.close(stream)
    arguments, environment, place, launcher = marshal.load(link.makefile("rb"))
    (note := folder / str(launcher)).write_text(str(os.getpid()))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(place)

    def follow_the_launcher() -> None:
        link.recv(1)
        note.unlink()
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=follow_the_launcher, daemon=True).start()
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    try:
        (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else bool(end.code)
    return 0


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
