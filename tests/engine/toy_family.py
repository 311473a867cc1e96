"""A whole model family in one file: each text becomes a hum, at the pitch that its config.json gives."""

import json

import numpy as np

from engine import Acceleration, Speech, Stats
from engine.family import Family
from engine.info import ModelInfo
from engine.speech import to_pcm

RATE = 8000


class ToyEngine:
    capacity = 4
    acceleration = Acceleration(mode="toy", device_name="CPU")

    def __init__(self, folder, info, options):
        self.info, self._queue = info, {}
        self._pitch = json.loads((folder / "config.json").read_text())["pitch"]

    @property
    def pending(self):
        return len(self._queue)

    def add(self, request):
        self.info.check(request)
        self._queue[request.id] = request

    def cancel(self, id):
        self._queue.pop(id, None)

    def step(self):
        requests, self._queue = self._queue.values(), {}
        return [Speech(id=r.id, pcm=self._hum(r), sample_rate=RATE, seed=r.seed) for r in requests]

    def stats(self):
        return Stats()

    def warm(self, rows):
        pass

    def close(self):
        pass

    def _hum(self, request):
        times = np.arange(round(len(request.text) / 16 / (request.speed or 1) * RATE)) / RATE
        return to_pcm(np.sin(2 * np.pi * self._pitch * times) * np.hanning(len(times)) / 2)


def describe(name, config):
    return ModelInfo(name=name, family="toy", sample_rate=RATE, licence="CC-BY-NC", columns=("speed",))


FAMILY = Family(name="toy", engine=f"{__name__}:ToyEngine", describe=describe)
