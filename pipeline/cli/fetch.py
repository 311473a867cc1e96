"""`pipeline fetch`."""

from __future__ import annotations

import click

from engine.cards import count_cards
from engine.catalog import download, model_set, pin
from engine.catalog.files import download_repository
from engine.languages import language_code
from pipeline.checks.asr.choice import default_recogniser
from pipeline.checks.scores.models import DEFAULTS, fetch_model
from pipeline.checks.settings import score_names
from pipeline.cli.model_options import announce, chosen_models


@click.command()
@click.argument("models", metavar="[MODEL]...", nargs=-1)
@click.option("--model", "more_models", metavar="NAME", multiple=True, help="The same as MODEL.")
@click.option("--revision", help="A commit, tag or branch of one checkpoint. [default: the newest]")
@click.option("--check", type=click.Choice(["asr"]), help="Also fetch the default recognisers.")
@click.option("--asr-model", "recognisers", metavar="NAME", multiple=True, help="Also fetch this recogniser.")
@click.option("--score", metavar="similarity,quality", help="Also fetch these scores' default models.")
@click.option("--language", "languages", multiple=True, metavar="NAME", help="Chooses the defaults.")
@click.option(
    "--device",
    type=click.Choice(["cuda", "cpu"]),
    help="That of the machines that will run. [default: as here]",
)
def fetch(
    models: tuple[str, ...],
    more_models: tuple[str, ...],
    revision: str | None,
    check: str | None,
    recognisers: tuple[str, ...],
    languages: tuple[str, ...],
    device: str | None,
    score: str | None = None,
) -> None:
    """Download or update models, by default that of `run`, so that they then need no network.

    They go into Hugging Face's cache (HF_HOME), which can be copied. Prints name, revision and place.
    """
    scorers = [DEFAULTS[name] for name in score_names(score)]
    sets = [model_set(model, revision) for model in (*models, *more_models)]
    sets = sets or [chosen_models(None, languages, cluster=device == "cuda")]
    members = list(dict.fromkeys(info for each in sets for info in each.members))
    if revision and len(members) > 1:
        raise click.UsageError(f"--revision belongs to one checkpoint, such as {members[0].name}.")
    if check and not recognisers:
        recognisers = _default_recognisers(languages, device or ("cuda" if count_cards() else "cpu"))
    for info in members:
        announce(info)
        pinned = pin(info, revision, refresh=True)
        click.echo(f"{pinned.name}\t{pinned.revision}\t{download(pinned)}")
    for name in dict.fromkeys(recognisers):
        folder = download_repository(name)
        click.echo(f"{name}\t{folder.name}\t{folder}")
    for name in scorers:
        folder = fetch_model(name)
        click.echo(f"{name}\t{folder.name}\t{folder}")


def _default_recognisers(languages: tuple[str, ...], device: str) -> tuple[str, ...]:
    """With no language stated, those for English and for all others."""
    codes = [language_code(language) for language in languages] or ["en", None]
    return tuple(default_recogniser(code, device) for code in codes)
