#!/usr/bin/env python3
"""Measures what the checks reject of good takes, and what they catch of takes damaged in known ways.

\b
evaluate_checks.py FOLDER       the takes that FOLDER/index.jsonl lists, with their
                                `file`, `model`, `language`, `text` and `may_be_cut`
evaluate_checks.py VOICE BOOK   a Piper voice speaks sentences from an EPUB or a text file
"""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from engine.catalog import describe
from pipeline.checks import Take, Verdict
from pipeline.checks.asr.choice import default_recogniser
from pipeline.checks.checker import with_transcript
from pipeline.checks.signal import check_signal
from scripts.damage.kinds import DAMAGES
from scripts.damage.real import real_takes
from scripts.damage.takes import Speaker, Spoken, sentences
from scripts.damage.transcripts import CachedTranscripts

CLEAN = "clean"


class Case(NamedTuple):
    kind: str
    model: str
    take: Take
    signal: Verdict


def cases(spoken: list[Spoken], damages: int, seed: int) -> Iterator[Case]:
    for number, source in enumerate(spoken):
        rng = np.random.default_rng([seed, number])
        others = [
            other for other in spoken if other.language == source.language and other.text != source.text
        ]
        versions = {CLEAN: source.pcm}
        for turn in range(damages if len(source.words) > 3 and others else 0):
            damage = DAMAGES[((number + seed) * damages + turn) % len(DAMAGES)]
            versions[damage.__name__.replace("_", " ")] = damage(
                source, others[rng.integers(len(others))], rng
            )
        for kind, pcm in versions.items():
            take = Take(
                id=str(number),
                text=source.text,
                pcm=pcm,
                sample_rate=source.sample_rate,
                language=source.language,
            )
            yield Case(kind, source.model, take, Verdict(level="signal", worst=check_signal(take)))


def judged(group: list[Case], transcripts: CachedTranscripts) -> Iterator[tuple[Case, Verdict]]:
    """No transcript clears a take that the signal check rejects, so it needs none."""
    yield from ((case, case.signal) for case in group if case.signal.rejected)
    passed, is_strong_in = (
        [case for case in group if not case.signal.rejected],
        transcripts.recogniser.is_strong_in,
    )
    for case, heard in zip(passed, transcripts.of([case.take for case in passed]), strict=True):
        yield case, with_transcript(case.signal, case.take, heard, case.take.language, is_strong_in)


def table(title: str, rows: dict[str, Counter[str]], columns: list[str]) -> str:
    lines = [[title, *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(str(counts[column]) for column in columns)] for name, counts in sorted(rows.items())]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


@click.command(help=__doc__)
@click.argument("source", metavar="FOLDER|VOICE")
@click.argument("book", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--takes", default=300, show_default=True, type=click.IntRange(min=len(DAMAGES)), help="Piper's."
)
@click.option(
    "--damages",
    default=1,
    show_default=True,
    type=click.IntRange(0, len(DAMAGES)),
    help="For each take in one of Qwen3-TTS's languages.",
)
@click.option("--seed", default=0, show_default=True, help="Chooses the damage.")
@click.option("--language", "languages", multiple=True, metavar="CODE", help="[default: all]")
@click.option("--asr-model", help="[default: a run's for each language]")
@click.option("--device", default="cpu", show_default=True)
@click.option(
    "--precision", type=click.Choice(["float32", "bfloat16"]), help="[default: a run's on the device]"
)
@click.option("--cache", default="runs/evaluate-checks", show_default=True, type=click.Path(path_type=Path))
@click.option("--errors", is_flag=True, help="Also list every take that was judged wrongly, or doubted.")
def main(
    source: str, book: Path | None, takes: int, damages: int, seed: int, languages: tuple[str, ...],
    asr_model: str | None, device: str, precision: str | None, cache: Path, errors: bool,
) -> None:  # fmt: skip
    if book:
        speaker = Speaker(source, cache / source)
        spoken = [speaker.say(text) for text in sentences(book, takes)]
    elif Path(source, "index.jsonl").is_file():
        spoken = real_takes(Path(source), cache / "words", describe("qwen3").languages if damages else ())
    else:
        raise click.UsageError(f"{source} is no folder with an index.jsonl, and a Piper voice needs a BOOK.")
    groups: dict[str, list[Case]] = defaultdict(list)
    for case in cases(spoken, damages, seed):
        if not languages or case.take.language in languages:
            groups[asr_model or default_recogniser(case.take.language, device)].append(case)
    clean, by_language, by_kind = (defaultdict[str, Counter[str]](Counter) for _ in range(3))
    for name, group in groups.items():
        for case, verdict in judged(group, CachedTranscripts(name, device, precision, cache / "transcripts")):
            counts = Counter(takes=1, unverified=verdict.unverified)
            for level, found in (("signal", case.signal), ("asr", verdict)):
                counts.update({f"{level} rejects": found.rejected, f"{level} doubts": found.doubtful})
            place = "English" if case.take.language == "en" else "other languages"
            for row in (f"{case.model}, {case.take.language}", f"all, {place}"):
                (clean if case.kind == CLEAN else by_language)[row] += counts
            if case.kind != CLEAN:
                by_kind[f"{place}: {case.kind}"] += counts
            if errors and (verdict.doubtful or verdict.rejected == (case.kind == CLEAN)):
                click.echo(
                    f"{case.kind}: {verdict.worst}\n  {case.take.text}\n  {verdict.transcript}", err=True
                )
    columns = ["takes", "signal rejects", "signal doubts", "asr rejects", "asr doubts", "unverified"]
    for title, rows in (("Clean", clean), ("Damaged", by_language), ("Damage", by_kind)):
        click.echo(table(title, rows, columns))


if __name__ == "__main__":
    main()
