"""`pipeline serve`."""

from __future__ import annotations

import asyncio
import functools
import socket
import sys
from collections.abc import Callable
from typing import Any

import click

from engine import Engine, load
from engine.accel import is_installed
from engine.catalog import ModelInfo, ModelSet
from engine.stepper import Stepper
from pipeline.cli import EXIT_ROWS_FAILED
from pipeline.cli.model_options import announce, chosen_models, engine_options, model_option, voices_option
from pipeline.errors import Refusal
from pipeline.manifest import Voices
from pipeline.settings.flags import Command


def address_options(port: int) -> Callable[[Command], Command]:
    """Adds `host`, `port` and `api_key`."""
    options = [
        click.option(
            "--host", default="127.0.0.1", show_default=True, help="Any but loopback needs an API key."
        ),
        click.option(
            "--port",
            type=click.IntRange(0, 65535),
            default=port,
            show_default=True,
            help="0 takes a free one.",
        ),
        click.option(
            "--api-key", envvar="QUIRE_API_KEY", show_envvar=True, help="The key that clients must send."
        ),
    ]
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _checked_key(host: str, api_key: str | None) -> str:
    from pipeline.server.access import is_loopback

    if not (api_key := (api_key or "").strip()) and not is_loopback(host):
        raise Refusal(f"Listening on {host!r} needs an API key: set QUIRE_API_KEY.")
    return api_key


def guarded_listener(host: str, port: int, api_key: str | None) -> socket.socket:
    _checked_key(host, api_key)
    return _bind(host, port)


def url_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


@click.command()
@address_options(8000)
@click.option("--max-batch", type=click.IntRange(1), help="The most requests that are spoken at once.")
@click.option(
    "--max-queue", type=click.IntRange(0), default=256, show_default=True, help="How many more may wait."
)
@model_option
@click.option("--voice", metavar="NAME", help="The voice of requests that name none.")
@voices_option
@engine_options
def serve(
    host: str,
    port: int,
    api_key: str | None,
    max_queue: int,
    model: str | None,
    voice: str | None,
    voices_file: str | None,
    **options: Any,
) -> None:
    """Keep a model loaded behind OpenAI's speech API, with a page to audition voices."""
    if not all(map(is_installed, ("aiohttp", "prometheus_client"))):
        raise Refusal("The server needs more packages: pip install aiohttp av prometheus-client")
    from pipeline.server.app import Server, stop_on_signals
    from pipeline.server.refusals import Limits
    from pipeline.server.voices import VoiceStore

    api_key = _checked_key(host, api_key)
    voices, limits = Voices.load(voices_file, default=voice), Limits(queue=max_queue)
    info = _checkpoint(chosen_models(model, [voices.get(None).language]), voices)
    store = VoiceStore(info, voices, max_uploads=limits.uploads)
    announce(info)

    async def run(listener: socket.socket) -> None:
        ready = f"Serving {info.label} in mode {stepper.acceleration.mode} at {url_of(host, listener)}"
        server = Server(stepper, store, limits, alias=model, api_key=api_key)
        await server.run(listener, stop_on_signals(), lambda: click.echo(ready))

    with _bind(host, port) as listener:
        stepper = Stepper(lambda: _warm(info, options))
        try:
            asyncio.run(run(listener))
            broken = stepper.stopped
        finally:
            stepper.close()
    if broken:
        click.echo(f"Error: {broken}", err=True)
        sys.exit(EXIT_ROWS_FAILED)


def _checkpoint(models: ModelSet, voices: Voices) -> ModelInfo:
    """That of the default voice, if it was chosen; otherwise the one that speaks most of the voices file."""
    default = voices.get(None)
    kinds = [spec.kind for spec in voices.named.values()] if default.kind == "default" else [default.kind]
    return max(models.members, key=lambda info: sum(map(info.speaks, kinds)))


def _warm(info: ModelInfo, options: dict[str, Any]) -> Engine:
    engine = load(info, **options)
    # A graph that was captured on first use would stall every stream.
    engine.warm(engine.capacity)
    return engine


def _bind(host: str, port: int) -> socket.socket:
    """Before the model loads, so that a port in use is known at once."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Refusal(
            f"Cannot listen on {host} port {port}: {error.strerror}. Try another --port."
        ) from error
