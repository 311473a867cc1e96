"""The studio's routes. Questions are answered on any thread, and work is done on the desk's."""

from __future__ import annotations

import asyncio
import functools
import logging
import secrets
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from engine import EngineError
from pipeline.errors import Refusal
from pipeline.server.access import guard
from pipeline.server.refusals import ApiError, errors_as_json
from pipeline.studio import (
    cast,
    cells,
    delivery,
    finding,
    listening,
    names,
    planning,
    sound,
    speaking,
    takes,
    undo,
)
from pipeline.studio.arguments import from_body, from_query
from pipeline.studio.desk import Desk

log = logging.getLogger(__name__)

UPLOAD_BYTES = 256 << 20
_PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'"

_OF_THE_ROWS: dict[str, Callable[..., Any]] = {
    "search": finding.search,
    "doubt": finding.next_doubt,
    "word": names.lines_with,
}
_QUESTIONS: dict[str, Callable[..., Any]] = {
    "state": listening.state,
    "chapters": listening.chapters,
    "page": listening.page,
    "flags": listening.list_flags,
    "takes": takes.describe_takes,
    "names": names.list_names,
    "cast": cast.list_parts,
    "choices": cast.choices,
    "delivery": delivery.status,
    "history": undo.history,
    "line.wav": sound.of_line,
    "take.wav": sound.of_take,
}
_NOTES: dict[str, Callable[..., Any]] = {
    "heard": listening.note_heard,
    "place": listening.note_place,
    "flag": listening.flag,
}
_WORK: dict[str, tuple[str, Callable[..., Any]]] = {
    "retake": ("Making takes", takes.retake),
    "choose": ("Choosing the take", takes.choose),
    "try": ("Trying it", sound.of_trial),
    "edit": ("Saving", cells.edit_line),
    "respell": ("Saving", names.respell),
    "recast": ("Saving", cast.recast),
    "credits": ("Adding the credits", planning.add_credits),
    "speak": ("Reading the book", speaking.speak_missing),
    "refresh": ("Reading the book", speaking.refresh),
    "deliver": ("Building the book", delivery.deliver),
    "undo": ("Undoing", undo.undo),
    "redo": ("Redoing", undo.redo),
}


class Studio:
    def __init__(self, desk: Desk, api_key: str | None = None) -> None:
        self._desk = desk
        # A link sends no key, so a download is let in by a secret that only a keyholder is told.
        self._download = f"/download/{secrets.token_urlsafe(24)}"
        files = {f"/{file.name}": file for file in _PAGE.iterdir()} | {"/": _PAGE / "index.html"}
        access = guard(api_key, open_paths=[*files, self._download])
        self.app = web.Application(middlewares=[errors_as_json, access, _refusals])
        self.app.add_routes(
            [
                *(web.get(path, functools.partial(_file, file)) for path, file in files.items()),
                web.get(self._download, self._send_book),
                web.get("/api/{name}", self._ask),
                web.post("/api/stop", self._stop),
                web.post("/api/upload", self._upload),
                web.post("/api/{name}", self._do),
            ]
        )

    async def run(self, listener: socket.socket, stop: asyncio.Event, on_ready: Callable[[], object]) -> None:
        runner = web.AppRunner(self.app, shutdown_timeout=2, access_log=None)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            on_ready()
            await stop.wait()
        finally:
            await runner.cleanup()

    async def _ask(self, request: web.Request) -> web.Response:
        name, desk = request.match_info["name"], self._desk
        if not (function := _QUESTIONS.get(name) or _OF_THE_ROWS.get(name)):
            raise web.HTTPNotFound
        fields = from_query(function, request.query)
        answer = await asyncio.to_thread(
            lambda: function(desk if name in _QUESTIONS else desk.index(), **fields)
        )
        return _response(answer | {"download": self._download[1:]} if name == "delivery" else answer)

    async def _do(self, request: web.Request) -> web.Response:
        name, desk = request.match_info["name"], self._desk
        label, function = _WORK.get(name) or ("", _NOTES.get(name))
        if function is None:
            raise web.HTTPNotFound
        fields = from_body(function, await request.read())
        work = functools.partial(function, desk, **fields)
        # A flag needs no lock, so neither a run nor a long job keeps it from being undone.
        if not label or (name in ("undo", "redo") and undo.is_of_a_flag(desk, fields.get("number"))):
            return _response(await asyncio.to_thread(work))
        return _response(await asyncio.wrap_future(desk.submit(label, work)))

    async def _upload(self, request: web.Request) -> web.Response:
        try:
            data = await request.clone(client_max_size=UPLOAD_BYTES).read()
        except web.HTTPRequestEntityTooLarge:
            raise ApiError(413, f"A recording may have {UPLOAD_BYTES >> 20} MB. It is of one line.") from None
        id, name = request.query.get("id", ""), request.query.get("name", "")
        job = self._desk.submit("Reading the recording", lambda: takes.upload(self._desk, id, name, data))
        return _response(await asyncio.wrap_future(job))

    async def _stop(self, _: web.Request) -> web.Response:
        if job := self._desk.job:
            job.stopping = True
        return _response({})

    async def _send_book(self, request: web.Request) -> web.StreamResponse:
        if not (built := (await asyncio.to_thread(delivery.status, self._desk))["built"]):
            raise ApiError(404, "No book has been built.")
        disposition = f"attachment; filename*=UTF-8''{quote(built['name'])}"
        response = web.StreamResponse(
            headers={"Content-Disposition": disposition, "Cache-Control": "no-store"}
        )
        response.content_length = built["size"] if built["files"] == [built["path"]] else None
        await response.prepare(request)
        blocks = delivery.download(self._desk)
        while (block := await asyncio.to_thread(next, blocks, None)) is not None:
            await response.write(block)
        return response


async def _file(file: Path, _: web.Request) -> web.StreamResponse:
    return web.FileResponse(file, headers={"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"})


def _response(answer: Any) -> web.Response:
    headers = {"Cache-Control": "no-store"}
    if isinstance(answer, sound.Sound):
        headers["X-Take"] = f"{answer.start:.3f} {answer.end:.3f}"
        return web.Response(body=answer.wav, content_type="audio/wav", headers=headers)
    return web.json_response(answer, headers=headers)


@web.middleware
async def _refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (Refusal, EngineError) as error:
        raise ApiError(409, str(error)) from error
    except ConnectionError:
        raise
    except OSError as error:
        raise ApiError(500, f"A file cannot be read or written: {error}") from error
