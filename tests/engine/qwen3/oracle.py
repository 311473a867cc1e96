"""Puts questions to the makers' package, which needs another transformers and so another process."""

import importlib.util
import pickle
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import pytest

from scripts import oracles


def question(job, folder, *arguments, device="cpu", dtype="float32"):
    """`job` names a function in `makers.py`. Keep one checkpoint's questions together: it is loaded once."""
    return job, (folder, device, dtype), arguments


class Oracle:
    """Works on a dict of questions in the background; `answers` has the same keys."""

    def __init__(self, questions, scratch):
        if not oracles.installed("qwen") and not importlib.util.find_spec("qwen_tts"):
            pytest.fail("The makers' package is missing: run `python scripts/install_oracles.py`.")
        self._exchange, self._log = scratch / "exchange.pickle", scratch / "makers.log"
        self._exchange.write_bytes(pickle.dumps(questions))
        command = [sys.executable, "-P", Path(__file__).with_name("makers.py"), self._exchange]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(command, env=oracles.environment("qwen"), stdout=log, stderr=log)

    @cached_property
    def answers(self):
        assert self._process.wait() == 0, self._log.read_text()[-4000:]
        return pickle.loads(self._exchange.read_bytes())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
