#!/usr/bin/env python3
"""Measures what the checks catch, on Piper takes that are damaged in known ways.

BOOK is an EPUB or a text file. Each take is judged clean, and again with one kind of damage. Takes and
transcripts are cached, so a change of thresholds is measured in seconds.
"""

from __future__ import annotations

import hashlib
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from pipeline.checks import Take, Verdict
from pipeline.checks.asr.choice import ENGLISH
from pipeline.checks.asr.transcriber import Transcriber
from pipeline.checks.checker import with_transcript
from pipeline.checks.signal import check_signal
from scripts.damage.kinds import DAMAGES
from scripts.damage.takes import Speaker, Spoken, sentences


class CachedTranscripts:
    def __init__(self, model: str, device: str, folder: Path) -> None:
        self._model, self._device, self._folder = model, device, folder
        self._transcriber: Transcriber | None = None
        folder.mkdir(parents=True, exist_ok=True)

    def of(self, take: Take) -> str:
        path = self._folder / hashlib.sha256(self._model.encode() + take.pcm.tobytes()).hexdigest()[:24]
        if not path.exists():
            from pipeline.checks.asr.loading import load_recogniser

            self._transcriber = self._transcriber or Transcriber(
                load_recogniser(self._model, self._device), patience=0
            )
            path.write_text(self._transcriber.submit(take.pcm, take.sample_rate, "en").result(), "utf-8")
        return path.read_text("utf-8")


def cases(spoken: list[Spoken]) -> Iterator[tuple[str, Take]]:
    for number, source in enumerate(spoken):
        damage = DAMAGES[number % len(DAMAGES)]
        damaged = damage(source, spoken[number - 1], np.random.default_rng(number))
        for kind, pcm in (("clean", source.pcm), (damage.__name__.replace("_", " "), damaged)):
            yield kind, Take(id=str(number), text=source.text, pcm=pcm, sample_rate=source.sample_rate)


@click.command(help=__doc__)
@click.argument("voice")
@click.argument("book", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--takes", default=300, show_default=True, type=click.IntRange(min=len(DAMAGES)))
@click.option("--asr-model", default=ENGLISH, show_default=True)
@click.option("--device", default="cpu", show_default=True)
@click.option("--cache", default="runs/evaluate-checks", show_default=True, type=click.Path(path_type=Path))
@click.option("--errors", is_flag=True, help="Also list every take that was judged wrongly.")
def main(voice: str, book: Path, takes: int, asr_model: str, device: str, cache: Path, errors: bool) -> None:
    speaker = Speaker(voice, cache / voice)
    spoken = [speaker.say(text) for text in sentences(book, takes)]
    transcripts = CachedTranscripts(asr_model, device, cache / "transcripts")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for kind, take in cases(spoken):
        signal = verdict = Verdict(level="signal", worst=check_signal(take))
        if signal.worst.kind != "silence":
            verdict = with_transcript(signal, take, transcripts.of(take), "en")
        for row in [kind] if kind == "clean" else [kind, "all damaged"]:
            counts[row].update(takes=1, signal=signal.rejected, asr=verdict.rejected)
        if errors and verdict.rejected == (kind == "clean"):
            click.echo(f"{kind}: {verdict.worst}\n  {take.text}\n  {verdict.transcript}", err=True)
    click.echo("| Takes | Count | Rejected by `signal` | Rejected by `asr` |\n| --- | --- | --- | --- |")
    for kind in sorted(counts, key=lambda kind: (kind == "clean", kind == "all damaged")):
        total = counts[kind]["takes"]
        shares = (f"{counts[kind][level]} ({counts[kind][level] / total:.1%})" for level in ("signal", "asr"))
        click.echo(f"| {kind} | {total} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
