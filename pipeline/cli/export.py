"""`pipeline export`."""

from __future__ import annotations

from typing import Any

import click

from pipeline.export.settings import ExportSettings
from pipeline.settings.flags import flags


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@flags(ExportSettings)
def export(folders: tuple[str, ...], **options: Any) -> None:
    """Make a training set from one run folder or several. Running again resumes."""
    from pipeline.export.console import export_and_report

    export_and_report(folders, ExportSettings(**options))
