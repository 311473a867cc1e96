"""An engine that does as the text says, for what a real one cannot be made to do on cue."""

import threading
import time

import numpy as np

from engine import Acceleration, Chunk, Failure, Speech
from engine.catalog import describe


class ScriptedEngine:
    """`hold` lasts until `release` is set, `runaway` does so on seed 0, `fail` fails and `break` raises."""

    def __init__(self, model="qwen3-1.7b-base", capacity=2):
        self.info, self.capacity = describe(model), capacity
        self.acceleration = Acceleration(mode="scripted", device_name="CPU")
        self.release = threading.Event()
        self.added, self.closed, self._ages = [], False, {}

    @property
    def pending(self):
        return len(self._ages)

    def add(self, request):
        self.added.append(request)
        self._ages[request] = 0

    def cancel(self, id):
        self._ages = {request: age for request, age in self._ages.items() if request.id != id}

    def step(self):
        time.sleep(0.005)
        return [event for request in list(self._ages) for event in self._advance(request)]

    def close(self):
        self.closed = True

    def _advance(self, request):
        audio = {"id": request.id, "pcm": np.full(1920, 1000, np.int16), "sample_rate": 24000}
        self._ages[request] += 1
        if request.text == "break":
            raise RuntimeError("an illegal memory access")
        if request.text == "fail":
            del self._ages[request]
            yield Failure(id=request.id, kind="not_finite", message="The samples are not finite.")
        elif self._ages[request] == 1 and request.chunk_size:
            yield Chunk(**audio)
        elif self._ages[request] > 8 and (request.text != "hold" or self.release.is_set()):
            del self._ages[request]
            runaway = request.text == "runaway" and request.seed == 0
            yield Speech(**audio, seed=request.seed, ending="runaway" if runaway else "end")


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "It never came to pass."
        time.sleep(0.01)
