"""The `pipeline` program. A command's module is imported only when it is used."""

from __future__ import annotations

import importlib
import signal
from typing import Any

import click

from engine import EngineError
from pipeline import __version__
from pipeline.errors import Refusal

EXIT_ROWS_FAILED = 1
EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130

# Name: (module under pipeline.cli, attribute). Sorted, one a line.
COMMANDS: dict[str, tuple[str, str]] = {
    "accept": ("checks", "accept"),
    "audiobook": ("audiobook", "audiobook"),
    "check": ("checks", "check"),
    "doctor": ("doctor", "doctor"),
    "export": ("export", "export"),
    "fetch": ("fetch", "fetch"),
    "job": ("submit", "job"),
    "plan": ("plan", "plan"),
    "redo": ("checks", "redo"),
    "replace": ("takes", "replace"),
    "report": ("checks", "report"),
    "run": ("run", "run"),
    "say": ("say", "say"),
    "serve": ("serve", "serve"),
    "status": ("run", "status"),
    "studio": ("studio", "studio"),
    "submit": ("submit", "submit"),
    "takes": ("takes", "takes"),
    "validate": ("validate", "validate"),
    "voices": ("voices", "voices"),
}


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name]
        return getattr(importlib.import_module(f"{__name__}.{module}"), attribute)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            click.echo("Interrupted.", err=True)
            ctx.exit(EXIT_INTERRUPTED)
        except (EngineError, Refusal) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(getattr(error, "exit_code", EXIT_REFUSED))


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="Quire %(version)s")
def main() -> None:
    """Quire, an offline speech factory.

    Exit codes: 0 all done; 1 finished, but rows failed; 2 refused before any work; 130 interrupted.
    """
