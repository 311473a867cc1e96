"""Times streams as their listeners get them, in this process or over HTTP."""

import asyncio
import itertools
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Barrier
from typing import Any

import numpy as np

from engine import Model
from scripts.benchmark.workload import Line

VOICE = {"voice": "ryan", "language": "english"}
_PCM_BYTES_A_SECOND = 2 * 24_000


@dataclass
class Listener:
    """A player that starts at the first audio, with no buffer beyond what has arrived."""

    asked: float = field(default_factory=time.monotonic)
    first: float = 0.0
    last: float = 0.0
    audio: float = 0.0
    least_lead: float = np.inf
    """The least audio that was left to play when more came. Below 0, the player ran dry."""

    def hear(self, seconds: float, now: float) -> None:
        if self.audio:
            self.least_lead = min(self.least_lead, self.audio - (now - self.first))
        else:
            self.first = now
        self.audio, self.last = self.audio + seconds, now


def milliseconds(waits: Iterable[float]) -> dict[str, float]:
    figures = np.percentile(list(waits), (50, 95, 100)) * 1e3
    return dict(zip(("median", "p95", "max"), figures.round(1).tolist(), strict=True))


def summary(listeners: Sequence[Listener]) -> dict[str, Any]:
    wall = max(one.last for one in listeners) - min(one.asked for one in listeners)
    changes = sorted(change for one in listeners for change in ((one.first, 1), (one.last, -1)))
    return {
        "streams": len(listeners),
        "most_at_once": max(itertools.accumulate(step for _, step in changes)),
        "behind_real_time": sum(one.least_lead < 0 for one in listeners),
        "least_lead_ms": round(min(one.least_lead for one in listeners) * 1e3, 1),
        "first_audio_ms": milliseconds(one.first - one.asked for one in listeners),
        "audio_s_per_s": round(sum(one.audio for one in listeners) / wall, 1),
        "wall_s": round(wall, 2),
    }


def first_audio(model: Model, lines: Sequence[Line], chunk_size: int) -> dict[str, float]:
    """From calling `stream()` on an idle engine to holding the first samples."""
    waits = []
    for line in lines:
        time.sleep(0.05)  # The dropped stream's last step ends.
        asked = time.perf_counter()
        next(model.stream(line.text, chunk_size=chunk_size, **_settings(line)))
        waits.append(time.perf_counter() - asked)
    return milliseconds(waits)


def all_at_once(model: Model, lines: Sequence[Line], chunk_size: int) -> list[Listener]:
    """Each line is a `stream()` on a thread of its own, and all start together."""
    start = Barrier(len(lines))

    def listen(line: Line) -> Listener:
        start.wait()
        listener = Listener()
        for chunk in model.stream(line.text, chunk_size=chunk_size, **_settings(line)):
            listener.hear(chunk.duration, time.monotonic())
        return listener

    with ThreadPoolExecutor(len(lines)) as pool:
        return list(pool.map(listen, lines))


def over_http(url: str, lines: Sequence[Line], clients: int, chunk_size: int, ramp: float) -> list[Listener]:
    """The clients join evenly over `ramp` seconds, and each asks for the next line as soon as it has one."""
    import aiohttp

    unspoken, listeners = iter(lines), []

    async def client(session: aiohttp.ClientSession, delay: float) -> None:
        await asyncio.sleep(delay)
        for line in unspoken:
            body = {"input": line.text, "response_format": "pcm", "chunk_size": chunk_size, **_settings(line)}
            listeners.append(listener := Listener())
            async with session.post(f"{url}/v1/audio/speech", json=body, raise_for_status=True) as response:
                size = 0
                # A whole HTTP chunk at a time: the network may cut one into parts that come together.
                async for data, whole in response.content.iter_chunks():
                    size += len(data)
                    if whole and size:
                        listener.hear(size / _PCM_BYTES_A_SECOND, time.monotonic())
                        size = 0

    async def run() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(client(session, ramp * number / clients) for number in range(clients)))

    asyncio.run(run())
    return listeners


def _settings(line: Line) -> dict[str, Any]:
    """Random weights never stop by themselves."""
    return {**VOICE, "min_seconds": line.seconds, "max_seconds": line.seconds}
