"""`pipeline studio`."""

from __future__ import annotations

import asyncio
import contextlib
import socket
from typing import Any

import click

from pipeline.cli.checks import folder_argument
from pipeline.cli.serve import address_options, guarded_listener, url_of
from pipeline.errors import Refusal
from pipeline.run import RunSettings
from pipeline.settings.flags import flags


@click.command()
@folder_argument
@address_options(8001)
@flags(RunSettings, "device", "accel", "gpu_memory")
@click.pass_context
def studio(
    context: click.Context, /, folder: str, host: str, port: int, api_key: str | None, **options: Any
) -> None:
    """Open a page over a run, to proof-listen, fix and deliver the book."""
    from pipeline.cli.run import log_to_stderr
    from pipeline.files import explain
    from pipeline.run.driving.resident import Resident
    from pipeline.server.app import stop_on_signals
    from pipeline.store import RunFolder
    from pipeline.store.lock import sole_writer
    from pipeline.studio.app import Studio
    from pipeline.studio.desk import Desk
    from pipeline.studio.notes import FOLDER

    api_key, root = (api_key or "").strip(), RunFolder.open(folder).root
    log_to_stderr()

    async def run(listener: socket.socket, desk: Desk) -> None:
        ready = f"The studio for {desk.index().title} is at {url_of(host, listener)}"
        await Studio(desk, api_key).run(listener, stop_on_signals(), lambda: click.echo(ready))

    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(sole_writer(root / FOLDER, f"Another studio is open on {root}."))
        except OSError as error:
            raise Refusal(explain(root, error)) from error
        listener = stack.enter_context(guarded_listener(host, port, api_key))
        desk = stack.enter_context(contextlib.closing(Desk(root, Resident(options, **(context.obj or {})))))
        desk.warm()
        asyncio.run(run(listener, desk))
