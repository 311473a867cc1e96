"""What `--score` rejects of good takes, and what it catches of swapped speakers and of noise.

\b
python -m scripts.evaluate_scores FOLDER similarity
python -m scripts.evaluate_scores FOLDER quality

FOLDER/index.jsonl lists the takes, with their `file`, `text`, `language` and `source`. A take's publisher is
the start of its `source`, and its voice is its `speaker`, or else what `--speaker` finds in its `source`.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from engine.speech import PCM_SCALE, to_pcm
from pipeline.checks import Checker, CheckSettings, Take
from pipeline.checks.scores.similarity import Similarity
from pipeline.checks.settings import SCORES, ScoreSettings
from pipeline.checks.verdict import DOUBT
from pipeline.checks.voiceprint import Voiceprint
from pipeline.store.takes import decode_take

_SPEAKER = r"(clone)_(?:ko|en)_\d|(audio_samples)/\w+/(?:ko|en)_\d|(aiden|serena|ref_audio(?:_2)?)_gen"
"""The first publisher's script makes all its clones from one clip, and the rest with one preset."""
_SHORTEST_CLIP_SECONDS = 5


class Listed(NamedTuple):
    take: Take
    publisher: str
    speaker: str | None


class Case(NamedTuple):
    publisher: str
    kind: str
    id: str
    value: float
    badness: float


def listed(folder: Path, pattern: str) -> Iterator[Listed]:
    for line in map(json.loads, (folder / "index.jsonl").read_text("utf-8").splitlines()):
        pcm, rate = decode_take((folder / line["file"]).read_bytes())
        found = re.search(pattern, line["source"])
        speaker = line.get("speaker") or (found and next(filter(None, found.groups())))
        take = Take(id=line["file"], text=line["text"], pcm=pcm, sample_rate=rate, language=line["language"])
        yield Listed(take, line["source"].partition(":")[0], speaker)


def swaps(takes: list[Listed], scorer: Similarity) -> Iterator[Case]:
    """Each long take of a known voice stands for its clip, and meets every take of another text."""
    heard = [scorer.embed(each.take.pcm, each.take.sample_rate).result() for each in takes]
    for clip, voice in zip(takes, map(Voiceprint.of_clip, heard), strict=True):
        if not clip.speaker or clip.take.duration < _SHORTEST_CLIP_SECONDS:
            continue
        for other, embedding in zip(takes, heard, strict=True):
            if other.take.text != clip.take.text:
                value, finding = scorer.judge(other.take, embedding, voice)
                kind = "good" if other.take.language == clip.take.language else "good, in another language"
                kind = kind if other.speaker == clip.speaker else "another speaker"
                yield Case(clip.publisher, kind, f"{other.take.id} {clip.take.id}", value or 0, finding.score)


def with_noise(take: Take, decibels: float, slope: float, rng: np.random.Generator) -> Take:
    """The noise's amplitude falls with frequency to the power of `slope`, from 50 Hz: 0 is white."""
    speech = take.pcm / PCM_SCALE
    hertz = np.fft.rfftfreq(len(speech), 1 / take.sample_rate).clip(50)
    noise = np.fft.irfft(np.fft.rfft(rng.normal(size=len(speech))) / hertz**slope, len(speech))
    noisy = speech + noise * speech.std() / noise.std() * 10 ** (-decibels / 20)
    pcm = to_pcm(noisy / max(1, np.abs(noisy).max()))
    return Take(id=take.id, text=take.text, pcm=pcm, sample_rate=take.sample_rate)


def noises(takes: list[Listed], checker: Checker, decibels: float) -> Iterator[Case]:
    for number, (take, publisher, _) in enumerate(takes):
        colour, slope = ("pink", 0.5) if number % 2 else ("white", 0.0)
        noisy = with_noise(take, decibels, slope, np.random.default_rng(number))
        for kind, each in (("good", take), (f"{colour} noise", noisy)):
            verdict = checker.submit(each).result()
            yield Case(publisher, kind, take.id, verdict.scores["quality"] or 0, verdict.worst.score)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("score", type=click.Choice(SCORES))
@click.option("--model", metavar="NAME|DIR", help="[default: a run's]")
@click.option("--limit", type=float, help="[default: the model's]")
@click.option("--speaker", default=_SPEAKER, metavar="REGEX", help="[default: for the public takes]")
@click.option("--snr", default=15.0, show_default=True, help="Of the noise, in dB.")
@click.option("--device", default="cpu", show_default=True)
@click.option("--cases", type=click.File("w", lazy=False), help="Also write every case, as JSON lines.")
def main(
    folder: Path, score: str, model: str | None, limit: float | None, speaker: str, snr: float, device: str,
    cases: Any,
) -> None:  # fmt: skip
    takes, groups = list(listed(folder, speaker)), defaultdict(list)
    settings = CheckSettings(level="none", scores=(ScoreSettings(score, model, limit),))
    with closing(Checker(settings, device=device)) as checker:
        for case in swaps(takes, checker.similarity) if checker.similarity else noises(takes, checker, snr):
            groups[case.kind, case.publisher].append(case)
            groups[case.kind, "all"].append(case)
            if cases:
                print(json.dumps(case._asdict()), file=cases, flush=True)
    click.echo(
        "| Takes | Publisher | Cases | Rejected | Doubted | Least | Median | Most |\n" + "| --- " * 8 + "|"
    )
    for (kind, publisher), group in sorted(groups.items()):
        badness = np.array([case.badness for case in group])
        rejected, doubted = (badness >= 1).mean(), ((badness >= DOUBT) & (badness < 1)).mean()
        spread = " | ".join(f"{v:.2f}" for v in np.percentile([case.value for case in group], [0, 50, 100]))
        click.echo(f"| {kind} | {publisher} | {len(group)} | {rejected:.1%} | {doubted:.1%} | {spread} |")


if __name__ == "__main__":
    main()
