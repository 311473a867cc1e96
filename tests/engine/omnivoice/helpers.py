import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

from engine import Clip, EngineOptions, Voice
from engine.catalog import describe
from engine.omnivoice.engine import OmniVoiceEngine
from scripts import oracles


def make_engine(folder, **options):
    return OmniVoiceEngine(folder, describe(folder), EngineOptions(**options))


def drain(engine):
    events = []
    while engine.pending:
        events += engine.step()
    return events


def speak(engine, request):
    engine.add(request)
    return drain(engine)[-1]


def bursts(seed, rate, plan):
    """Noise at each (seconds, level) in turn."""
    random = np.random.default_rng(seed)
    parts = [random.normal(0, level, int(seconds * rate)) for seconds, level in plan]
    return np.concatenate(parts).astype(np.float32)


def clone(seed, *, rate=24000, level=0.2, seconds=0.6, transcript="This is how my own voice is heard."):
    plan = [(0.3, 0), (seconds, level), (0.6, 1e-4), (seconds, level), (0.4, 0)]
    return Voice(clip=Clip(bursts(seed, rate, plan), rate), transcript=transcript)


def ask_makers(folder, scratch, questions, device="cpu"):
    """Each question is (dtype, a function in `makers.py`, its arguments); the answers have the same keys."""
    exchange = scratch / "exchange.pickle"
    exchange.write_bytes(pickle.dumps((folder, device, questions)))
    command = [sys.executable, "-P", Path(__file__).with_name("makers.py"), exchange]
    done = subprocess.run(command, env=oracles.environment("omnivoice"), capture_output=True, text=True)
    assert done.returncode == 0, f"Has `python scripts/install_oracles.py` been run?\n{done.stderr[-4000:]}"
    return pickle.loads(exchange.read_bytes())
