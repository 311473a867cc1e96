"""Who may use the server."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from pipeline.server.refusals import ApiError

# The page asks for the key itself, and a load balancer has none.
_OPEN = ("/", "/page.js", "/page.css", "/health")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def guard(api_key: str | None, open_paths: Collection[str] = _OPEN) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not api_key:
            _refuse_other_sites(request)
        elif request.path not in open_paths:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(_raw(given.strip()), _raw(api_key)):
                raise ApiError(401, "The API key is missing or wrong. Send `Authorization: Bearer KEY`.")
        return await handler(request)

    return check


def _raw(key: str) -> bytes:
    return key.encode(errors="surrogateescape")


def _refuse_other_sites(request: web.Request) -> None:
    """Any web page can make a browser call loopback, directly or through a name of its own."""
    try:
        local = is_loopback(urlsplit(f"//{request.host}").hostname or "")
    except ValueError:
        local = False
    if not local:
        raise ApiError(403, "Without an API key this server answers only as localhost or 127.0.0.1.")
    if request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}":
        raise ApiError(403, "Without an API key this server does not answer other sites' pages.")
