"""Measures --words against Piper's own phoneme times: python -m scripts.evaluate_words BOOK VOICE.onnx…

Only sentences in which espeak makes one word of each word can be compared. It joins some, such as "of the".
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from piper import PiperVoice

from pipeline.checks import Checker, CheckSettings, Take


def spoken(voice: PiperVoice, sentences: list[str]) -> Iterator[tuple[Take, list[float]]]:
    """Each take, and when its words begin."""
    for text in sentences:
        phonemes = voice.phonemize(text)
        if len(phonemes) != 1 or len("".join(phonemes[0]).split()) != len(text.split()):
            continue
        [chunk] = voice.synthesize(text, include_alignments=True)
        starts, samples, before = [], 0, " "
        for sound in chunk.phoneme_alignments or ():
            if before in " ^" and sound.phoneme not in " ^$":
                starts.append(samples / chunk.sample_rate)
            samples, before = samples + sound.num_samples, sound.phoneme
        pcm = chunk.audio_int16_array
        yield Take(id=text, text=text, pcm=pcm, sample_rate=chunk.sample_rate, language="en"), starts


@click.command()
@click.argument("book", type=click.Path(exists=True, path_type=Path))
@click.argument("voices", nargs=-1, required=True)
@click.option("--sentences", default=30, help="For each voice.")
@click.option("--seed", default=0)
@click.option("--asr-model", help="In place of the recogniser for English.")
def main(book: Path, voices: tuple[str, ...], sentences: int, seed: int, asr_model: str | None) -> None:
    prose = " ".join(book.read_text("latin-1").split())
    found = re.findall(r"(?<=\. )[A-Z][A-Za-z ,']{40,110}\.(?= )", prose)
    settings = CheckSettings(level="asr", words=True, asr_model=asr_model)
    checker, chance = Checker(settings, languages=["en"]), random.Random(seed)
    for file in voices:
        takes, errors = (
            spoken(PiperVoice.load(file, include_alignments=True), chance.sample(found, len(found))),
            [],
        )
        for _, (take, starts) in zip(range(sentences), takes, strict=False):
            words = checker.submit(take).result().words or []
            errors += [word["start_s"] - start for word, start in zip(words, starts, strict=True)]
        low, median, high = 1000 * np.percentile(errors, [2.5, 50, 97.5])
        click.echo(
            f"{Path(file).stem}: {np.mean(np.abs(errors) <= 0.08):.1%} of {len(errors)} starts within 80 ms; "
            f"median {median:+.0f} ms, and 95% from {low:+.0f} to {high:+.0f}"
        )
    checker.close()


if __name__ == "__main__":
    main()
