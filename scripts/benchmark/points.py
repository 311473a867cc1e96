"""Measures an engine in a process of its own, with its own packages, the whole card and a time limit."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from scripts import oracles

Point = dict[str, Any]
"""The figures at one batch size: `batch`, `audio_s_per_s` and any others."""


def measure(
    module: str, name: str, checkpoint: Path, *, packages: str | None, limit: float, **options: Any
) -> Point:
    """The best point of the module's function, and all its `points`. Those before a failure still count."""
    with tempfile.NamedTemporaryFile("r") as output:
        command = [sys.executable, "-m", module, name, str(checkpoint), json.dumps(options), output.name]
        problem = None
        try:
            done = subprocess.run(
                command, env=oracles.environment(packages), timeout=limit, capture_output=True, text=True
            )
            if done.returncode:
                problem = f"ended with the code {done.returncode}: {done.stderr[-1500:]}"
                if packages and "ModuleNotFoundError" in problem:
                    problem += f"Install it: `python scripts/install_oracles.py {packages}`"
        except subprocess.TimeoutExpired:
            problem = f"stopped after {limit:.0f} s"
        points = [json.loads(line) for line in output]
    if not points:
        raise RuntimeError(f"{module} {problem or 'measured nothing'}")
    best = max(points, key=lambda point: point["audio_s_per_s"])
    return best | {"points": points} | ({"cut_short": problem} if problem else {})


def answer(*functions: Callable[..., Iterator[Point]]) -> None:
    """The `__main__` of a module that `measure` runs. A function takes the checkpoint and the options."""
    name, checkpoint, options, output = sys.argv[1:]
    (function,) = [function for function in functions if function.__name__ == name]
    for point in function(Path(checkpoint), **json.loads(options)):
        with open(output, "a") as file:
            print(json.dumps(point), file=file)
