"""The server's limits, and how it says no."""

from __future__ import annotations

from dataclasses import dataclass

from aiohttp import web
from aiohttp.typedefs import Handler

from engine import EngineError, RequestError, SpeechError


@dataclass(frozen=True, kw_only=True)
class Limits:
    queue: int = 256
    """Requests beyond those that the engine holds."""
    body_bytes: int = 128 * 2**10
    upload_bytes: int = 10 * 2**20
    uploads: int = 64
    stall_s: float = 300
    """How long a client may go without reading."""


class ApiError(Exception):
    def __init__(self, status: int, message: str, param: str | None = None) -> None:
        super().__init__(message)
        self.status, self.param = status, param


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    """In the shape that OpenAI's clients read."""
    try:
        return await handler(request)
    except ApiError as error:
        return _answer(error.status, str(error), error.param)
    except RequestError as error:
        return _answer(400, str(error))
    except EngineError as error:
        return _answer(500 if isinstance(error, SpeechError) else 503, str(error))
    except web.HTTPClientError as error:
        return _answer(error.status, f"{error.reason}: {request.method} {request.path}")


def _answer(status: int, message: str, param: str | None = None) -> web.Response:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(status)
    error = {"message": message, "type": kind, "param": param, "code": None}
    return web.json_response({"error": error}, status=status, headers=headers)
