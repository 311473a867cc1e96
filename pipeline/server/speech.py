"""`POST /v1/audio/speech`."""

from __future__ import annotations

import asyncio
import base64
import json
import logging
import math
import time
from collections import deque
from collections.abc import AsyncGenerator
from contextlib import aclosing

import numpy as np
from aiohttp import web
from numpy.typing import NDArray

from engine import Chunk, EngineError, Event, Request, RequestError, Speech
from engine.stepper import Stepper
from engine.takes import ATTEMPTS, fault
from pipeline.server.audio_formats import Encoder
from pipeline.server.metrics import Metrics
from pipeline.server.orders import Order, read_order
from pipeline.server.refusals import ApiError, Limits
from pipeline.server.voices import VoiceStore

log = logging.getLogger(__name__)

_MOST_CHUNKS_A_WRITE = 16
_FRAME_S = 0.08


class _Relay:
    """Carries events from the engine's thread, waking the loop once for all of a step's events."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._events: deque[tuple[asyncio.Queue[Event], Event]] = deque()
        self._due = False

    def send(self, inbox: asyncio.Queue[Event], event: Event) -> None:
        self._events.append((inbox, event))
        if not self._due and not self._loop.is_closed():
            self._due = True
            self._loop.call_soon_threadsafe(self._deliver)

    def _deliver(self) -> None:
        self._due = False
        while self._events:
            inbox, event = self._events.popleft()
            inbox.put_nowait(event)


class SpeechRoute:
    def __init__(
        self, stepper: Stepper, names: set[str], store: VoiceStore, limits: Limits, metrics: Metrics
    ) -> None:
        self._stepper, self._names, self._store = stepper, names, store
        self._limits, self._metrics = limits, metrics
        self._relay = _Relay()
        self._open = 0

    async def handle(self, http: web.Request) -> web.StreamResponse:
        outcome = "failed"
        try:
            response, whole = await self._answer(http)
            outcome = "ok" if whole else "failed"
            return response
        except (ApiError, RequestError):
            outcome = "refused"
            raise
        except asyncio.CancelledError:
            outcome = "left"
            raise
        except (ConnectionError, TimeoutError):
            outcome = "left"
            return _broken_off(http)
        finally:
            self._metrics.requests.labels(outcome).inc()

    async def _answer(self, http: web.Request) -> tuple[web.StreamResponse, bool]:
        """The response, and whether it holds all of the speech."""
        started = time.perf_counter()
        order = read_order(await self._body(http), self._stepper.info, self._names, self._store)
        if self._open >= self._stepper.capacity + self._limits.queue:
            raise ApiError(
                429, f"The server is busy with {self._open} requests, its limit. Try again shortly."
            )
        self._open += 1
        try:
            if order.request.chunk_size:
                return await self._stream(http, order, started)
            return await self._send_whole(http, order, started), True
        finally:
            self._open -= 1

    async def _body(self, http: web.Request) -> bytes:
        try:
            return await http.clone(client_max_size=self._limits.body_bytes).read()
        except web.HTTPRequestEntityTooLarge:
            most = self._stepper.info.max_text
            raise ApiError(413, f"The body is too large: `input` may have {most:,} characters.") from None

    async def _stream(
        self, http: web.Request, order: Order, started: float
    ) -> tuple[web.StreamResponse, bool]:
        encoder = Encoder(order.format, self._stepper.info.sample_rate, speed=order.stretch)
        samples = 0
        response = web.StreamResponse(headers=_headers(order, encoder, order.request.seed))
        try:
            async with aclosing(self._pieces(order.request)) as pieces:
                async for pcm, speech in pieces:
                    # Held back until now, so that an early failure still gets its status.
                    if not response.prepared:
                        self._metrics.first_audio.observe(time.perf_counter() - started)
                        await response.prepare(http)
                    samples += len(pcm)
                    data = await self._encode(encoder, pcm, last=speech is not None)
                    await self._write(response, _audio_event(data) if order.events and data else data)
        except EngineError as error:
            if not response.prepared:
                raise
            log.warning("A stream was broken off: %s", error)
            if not order.events:
                return _broken_off(http), False
            await self._write(response, _event(type="error", error={"message": str(error)}))
            return response, False
        if order.events:
            usage = _usage(order.request.text, samples / self._stepper.info.sample_rate)
            await self._write(response, _event(type="speech.audio.done", usage=usage))
        return response, True

    async def _send_whole(self, http: web.Request, order: Order, started: float) -> web.StreamResponse:
        (speech,) = [speech async for _, speech in self._pieces(order.request, ATTEMPTS) if speech]
        self._metrics.first_audio.observe(time.perf_counter() - started)
        encoder = Encoder(order.format, speech.sample_rate, whole=True, speed=order.stretch)
        data = await self._encode(encoder, speech.pcm, last=True)
        response = web.StreamResponse(headers=_headers(order, encoder, speech.seed))
        response.content_length = len(data)
        await response.prepare(http)
        await self._write(response, data)
        return response

    async def _pieces(
        self, request: Request, attempts: int = 1
    ) -> AsyncGenerator[tuple[NDArray[np.int16], Speech | None], None]:
        """The audio that came since the last piece; with the last piece, the whole take."""
        inbox: asyncio.Queue[Event] = asyncio.Queue()
        self._stepper.submit(request, lambda event: self._relay.send(inbox, event), attempts)
        try:
            speech = None
            while speech is None:
                events = [await inbox.get()]
                events += [inbox.get_nowait() for _ in range(min(inbox.qsize(), _MOST_CHUNKS_A_WRITE))]
                if not isinstance(last := events[-1], Chunk):
                    if error := fault(last):
                        raise error
                    speech = last if isinstance(last, Speech) else None
                chunks = [event.pcm for event in events if isinstance(event, Chunk)]
                yield np.concatenate(chunks or [np.zeros(0, np.int16)]), speech
        finally:
            self._stepper.cancel(request.id)

    async def _encode(self, encoder: Encoder, pcm: NDArray[np.int16], *, last: bool) -> bytes:
        self._metrics.audio.inc(len(pcm) / self._stepper.info.sample_rate)
        if encoder.is_slow:
            return await asyncio.to_thread(encoder.encode, pcm, last=last)
        return encoder.encode(pcm, last=last)

    async def _write(self, response: web.StreamResponse, data: bytes) -> None:
        if data:
            async with asyncio.timeout(self._limits.stall_s):
                await response.write(data)


def _broken_off(http: web.Request) -> web.StreamResponse:
    """Once the status is sent, a body without its end is the only way to say that audio is missing."""
    if http.transport:
        http.transport.abort()
    return web.Response(status=500)


def _headers(order: Order, encoder: Encoder, seed: int) -> dict[str, str]:
    return {
        "Content-Type": "text/event-stream" if order.events else encoder.format.content_type,
        "Cache-Control": "no-store",
        "X-Accel-Buffering": "no",
        "X-Sample-Rate": str(encoder.sample_rate),
        "X-Seed": str(seed),
        **({"Warning": f'299 - "{order.warning}"'} if order.warning else {}),
    }


def _usage(text: str, seconds: float) -> dict[str, int]:
    """The models' tokens are not comparable, so characters and frames of 80 ms stand for them."""
    frames = math.ceil(seconds / _FRAME_S)
    return {"input_tokens": len(text), "output_tokens": frames, "total_tokens": len(text) + frames}


def _audio_event(data: bytes) -> bytes:
    return _event(type="speech.audio.delta", audio=base64.b64encode(data).decode())


def _event(**fields: object) -> bytes:
    return f"data: {json.dumps(fields)}\n\n".encode()
