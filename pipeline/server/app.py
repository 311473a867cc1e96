"""The routes, and the server's life."""

from __future__ import annotations

import asyncio
import gc
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import BodyPartReader, web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from engine.languages import language_name
from engine.stepper import Stepper
from pipeline.server.access import guard
from pipeline.server.metrics import Metrics
from pipeline.server.orders import check_model
from pipeline.server.refusals import ApiError, Limits, errors_as_json
from pipeline.server.speech import SpeechRoute
from pipeline.server.voices import VoiceStore

_PAGE = Path(__file__).with_name("page")
_PAGE_POLICY = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"
_UPLOAD_FORM = "Send a multipart form with `name`, the file `audio_sample` and, if you have it, `transcript`."
_GRACE_S = 10


class Server:
    """Make it inside the event loop that is to run it."""

    def __init__(
        self,
        stepper: Stepper,
        store: VoiceStore,
        limits: Limits,
        *,
        alias: str | None = None,
        api_key: str | None = None,
    ) -> None:
        self._stepper, self._store, self._limits = stepper, store, limits
        self._metrics = Metrics(stepper)
        self._needs_key = bool(api_key)
        self._started = int(time.time())
        # Decoding is bounded in time and memory for one clip, not for many at once.
        self._uploading = asyncio.Semaphore(2)
        self._names = names = {
            name.lower() for name in (stepper.info.name, stepper.info.label, alias) if name
        }
        speech = SpeechRoute(stepper, names, store, limits, self._metrics)
        self._app = web.Application(middlewares=[errors_as_json, guard(api_key)])
        self._app.add_routes(
            [
                web.get(r"/{file:(page\.js|page\.css)?}", self._page),
                web.get("/health", self._health),
                web.get("/metrics", self._report_metrics),
                web.get("/v1/models", self._models),
                web.get("/v1/models/{name:.+}", self._one_model),
                web.post("/v1/audio/speech", speech.handle),
                web.get("/v1/audio/voices", self._voices),
                web.post("/v1/audio/voices", self._upload),
                web.delete("/v1/audio/voices/{name}", self._delete),
            ]
        )

    async def run(self, listener: socket.socket, stop: asyncio.Event, on_ready: Callable[[], object]) -> None:
        """Until `stop` is set or the engine breaks. Requests under way get a few seconds to end."""
        runner = web.AppRunner(
            self._app, handler_cancellation=True, shutdown_timeout=_GRACE_S, access_log=None
        )
        await runner.setup()
        # A full collection over all that torch has imported would stall every stream.
        gc.freeze()
        try:
            await web.SockSite(runner, listener, backlog=2048).start()
            on_ready()
            while not (stop.is_set() or self._stepper.stopped):
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), 1)
        finally:
            gc.unfreeze()
            await runner.cleanup()

    async def _page(self, request: web.Request) -> web.StreamResponse:
        headers = {"Content-Security-Policy": _PAGE_POLICY, "Cache-Control": "no-cache"}
        return web.FileResponse(_PAGE / (request.match_info["file"] or "index.html"), headers=headers)

    async def _health(self, _: web.Request) -> web.Response:
        stepper = self._stepper
        health = {
            "status": "stopped" if stepper.stopped else "ok",
            "model": stepper.info.label,
            "mode": stepper.acceleration.mode,
            "device": stepper.acceleration.device_name,
            "running": stepper.running,
            "waiting": stepper.waiting,
            "capacity": stepper.capacity,
            "needs_key": self._needs_key,
        }
        return web.json_response(health, status=503 if stepper.stopped else 200)

    async def _report_metrics(self, _: web.Request) -> web.Response:
        text = generate_latest(self._metrics.registry)
        return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _models(self, _: web.Request) -> web.Response:
        return web.json_response({"object": "list", "data": [self._model()]})

    async def _one_model(self, request: web.Request) -> web.Response:
        check_model(request.match_info["name"], self._stepper.info, self._names)
        return web.json_response(self._model())

    def _model(self) -> dict[str, object]:
        info = self._stepper.info
        facts = "family revision sample_rate licence notice max_text can_clone can_design can_instruct"
        return {
            "id": info.label,
            "object": "model",
            "created": self._started,
            "owned_by": "quire",
            "languages": sorted(map(language_name, info.languages)),
            "mode_reasons": self._stepper.acceleration.reasons,
            **{fact: getattr(info, fact) for fact in facts.split()},
        }

    async def _voices(self, _: web.Request) -> web.Response:
        return web.json_response(
            {"object": "list", "data": [voice.describe() for voice in self._store.all()]}
        )

    async def _upload(self, request: web.Request) -> web.Response:
        try:
            form = await self._read_form(request)
            name, data = form["name"].decode().strip(), form["audio_sample"]
            transcript = form.get("transcript", b"").decode().strip() or None
        except (KeyError, ValueError):
            raise ApiError(400, _UPLOAD_FORM) from None
        async with self._uploading:
            voice = await asyncio.to_thread(self._store.read_upload, name, data, transcript)
        self._store.add(voice)
        return web.json_response(voice.describe(), status=201)

    async def _read_form(self, request: web.Request) -> dict[str, bytes]:
        if request.content_type != "multipart/form-data":
            raise ApiError(400, _UPLOAD_FORM)
        form: dict[str, bytes] = {}
        room = self._limits.upload_bytes
        async for part in await request.multipart():
            if not isinstance(part, BodyPartReader) or len(form) > 8:
                raise ApiError(400, _UPLOAD_FORM)
            value = bytearray()
            while block := await part.read_chunk(2**16):
                value += block
                if (room := room - len(block)) < 0:
                    most = self._limits.upload_bytes / 2**20
                    raise ApiError(413, f"An upload may have {most:g} MB. Cut 5 to 15 s of speech from it.")
            form[part.name or ""] = bytes(value)
        return form

    async def _delete(self, request: web.Request) -> web.Response:
        self._store.remove(request.match_info["name"])
        return web.json_response({"id": request.match_info["name"], "deleted": True})


def stop_on_signals() -> asyncio.Event:
    """Set by the first SIGINT or SIGTERM. A second one ends the process at once."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def handle(number: signal.Signals) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, handle, number)
    return stop
