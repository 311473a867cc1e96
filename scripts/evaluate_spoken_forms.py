"""Counts how many of NeMo-text-processing's public test cases are read as it expects, or wrongly.

FOLDER holds one folder a language, as `tests/nemo_text_processing` does in that project.
Spaces, punctuation and capitals are not compared. Each other reading has a model-labelled judgement in
spoken_form_labels.tsv, under a hash of the case and the reading. One that has changed is unjudged.
"""

import hashlib
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import click

from pipeline.books.spoken import SpokenForm

OUTCOMES = ("same", "acceptable", "wrong", "left as digits", "left as symbols", "unjudged")
LABELS = Path(__file__).with_name("spoken_form_labels.tsv")
_SPOKEN_COMES_FIRST = ("de", "ru")


def pairs_in(file: Path, language: str) -> Iterator[tuple[str, str]]:
    """A line is `written~spoken~spoken`, or `~written` with its readings on the lines below."""
    written = ""
    for line in filter(str.strip, file.read_text("utf-8").splitlines()):
        first, *others = line.split("~")
        if "with_audio" not in file.name:
            for other in others:
                yield (other, first) if language in _SPOKEN_COMES_FIRST else (first, other)
        elif others:
            written = others[0]
        else:
            yield written, line


def cases(folder: Path, language: str) -> dict[str, set[str]]:
    """Each written text, with all the readings that are given for it."""
    found = defaultdict(set)
    for file in sorted((folder / language / "data_text_normalization").glob("*.txt")):
        for written, spoken in pairs_in(file, language):
            found[written.strip()].add(spoken.strip())
    if not found:
        raise click.UsageError(f"{folder / language} has no cases in data_text_normalization.")
    return found


def is_held_back(written: str) -> bool:
    return zlib.crc32(written.encode()) % 3 == 0


def key_of(language: str, written: str, spoken: str) -> str:
    return hashlib.sha256("\t".join([language, written, spoken]).encode()).hexdigest()[:10]


def outcome(spoken: str, expected: set[str], label: str | None) -> str:
    if label:
        return label
    if re.search(r"\d", spoken) and not all(re.search(r"\d", reading) for reading in expected):
        return "left as digits"
    return "same" if _letters(spoken) in map(_letters, expected) else "unjudged"


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold().replace("ё", "е"))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("languages", nargs=-1, required=True)
@click.option(
    "--part",
    type=click.Choice(["all", "open", "held-back"]),
    default="all",
    help="A fixed third of the cases, or the rest. Write new rules from the open part alone.",
)
@click.option("--show", is_flag=True, help="List the cases that are not the same, with both readings.")
def main(folder: Path, languages: tuple[str, ...], part: str, show: bool) -> None:
    form = SpokenForm()
    labels = dict(line.split("\t") for line in LABELS.read_text().splitlines())
    for language in languages:
        counts: Counter[str] = Counter()
        for written, expected in cases(folder, language).items():
            if part != "all" and is_held_back(written) != (part == "held-back"):
                continue
            spoken = form.say(written, language)
            key = key_of(language, written, spoken)
            counts[result := outcome(spoken, expected, labels.get(key))] += 1
            if show and result != "same":
                click.echo("\t".join([key, result, written, spoken, " | ".join(sorted(expected)[:2])]))
        shares = (f"{counts[name]} {name} ({counts[name] / (counts.total() or 1):.1%})" for name in OUTCOMES)
        click.echo(f"{language}: {counts.total()} cases, {', '.join(shares)}")


if __name__ == "__main__":
    main()
