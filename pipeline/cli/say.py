"""`pipeline say`."""

from __future__ import annotations

import fcntl
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import click

from engine import Chunk, Sampling, SpeechError
from engine.speech import wav_header
from pipeline.cli import EXIT_ROWS_FAILED
from pipeline.cli.model_options import chosen_models, engine_options, model_option, open_model, voices_option
from pipeline.cli.samples import sample_output
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.manifest import Voices, VoiceSpec
from pipeline.manifest.encoding import decode
from pipeline.manifest.requests import checked_voice, request_for

_SUFFIXES = (".wav", ".flac", ".mp3", ".ogg")
_SETTINGS = ("language", "instruct", "speed", "duration", "max_seconds", "non_streaming_mode", "seed")
_SAMPLING = ("greedy", "temperature", "top_k", "top_p", "repetition_penalty", "steps", "guidance")


@click.command()
@click.argument("text")
@click.option(
    "-o", "--out", type=click.Path(dir_okay=False, path_type=Path), help="A .wav, .flac, .mp3 or .ogg file."
)
@click.option("--stream", is_flag=True, help="Write a WAV to stdout as it is made, for a player.")
@click.option("--chunk-size", default=4, show_default=True, help="Frames of 80 ms in each piece of a stream.")
@model_option
@click.option("--voice", metavar="NAME", help="A preset, or a name in the voices file.")
@voices_option
@click.option("--ref-audio", metavar="CLIP", help="A clip to clone.")
@click.option("--ref-text", metavar="TEXT", help="What the clip says.")
@click.option("--description", metavar="TEXT", help="A voice to design.")
@click.option("--instruct", metavar="TEXT", help="How to say it.")
@click.option("--language", metavar="NAME|CODE")
@click.option("--speed", type=float, help="OmniVoice and Piper: above 1 is faster.")
@click.option("--duration", type=float, metavar="S", help="OmniVoice: the time to say it in.")
@click.option("--max-seconds", type=float, metavar="S", help="Cuts the take at this length.")
@click.option("--seed", default=0, show_default=True)
@click.option("--greedy", is_flag=True, help="Always take the likeliest code.")
@click.option("--temperature", type=float)
@click.option("--top-k", type=int)
@click.option("--top-p", type=float)
@click.option("--repetition-penalty", type=float)
@click.option("--steps", type=int, help="OmniVoice: unmasking steps.")
@click.option("--guidance", type=float, help="OmniVoice: guidance scale.")
@click.option(
    "--non-streaming-mode/--no-non-streaming-mode",
    default=None,
    help="Qwen3-TTS: all the text in the prompt.",
)
@engine_options
def say(text: str, out: Path | None, stream: bool, chunk_size: int, model: str | None, **flags: Any) -> None:
    """Speak one text, or standard input for `-`."""
    _check_output(out, stream)
    text = decode(sys.stdin.buffer.read() if text == "-" else os.fsencode(text))
    spec = _voice(
        *(flags.pop(name) for name in ("voice", "voices_file", "ref_audio", "ref_text", "description"))
    )
    settings = {name: flags.pop(name) for name in _SETTINGS}
    settings["sampling"] = Sampling(**{name: flags.pop(name) for name in _SAMPLING})
    info = chosen_models(model, [settings["language"] or spec.language]).for_voice(spec.kind, spec.preset)
    request = request_for(spec, checked_voice(spec, info), text, chunk_size=chunk_size, **settings)
    info.check_settings(request)
    settings = {name: getattr(request, name) for name in ("voice", *settings)}
    if out and isinstance(spec.clip, str) and locate(spec.clip) == locate(out):
        raise Refusal(f"This would overwrite the clip that is cloned, {out}. Choose another name.")
    output = sample_output(out, info) if out else None
    with open_model(info, flags) as loaded:
        try:
            if output is None:
                _play(loaded.stream(text, chunk_size=chunk_size, **settings), info.sample_rate)
                return
            speech = loaded.generate(text, **settings)
        except SpeechError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(EXIT_ROWS_FAILED)
    try:
        with output.replacing():
            speech.save(output.file.path)
    except (OSError, RuntimeError) as error:
        raise Refusal(f"Cannot write {out}: {error}") from error
    click.echo(f"{out}: {speech.duration:.1f} s, seed {speech.seed}")


def _check_output(out: Path | None, stream: bool) -> None:
    if stream == (out is not None):
        raise click.UsageError("Give either -o FILE or --stream.")
    if out is None:
        if sys.stdout.isatty():
            raise click.UsageError("Pipe --stream into a player, such as: | ffplay -nodisp -autoexit -")
        return
    if out.suffix.lower() not in _SUFFIXES:
        raise click.UsageError(f"The name after -o must end in {', '.join(_SUFFIXES)}.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot make the folder {out.parent}: {error.strerror}.") from error


def _voice(
    name: str | None, file: str | None, clip: str | None, transcript: str | None, description: str | None
) -> VoiceSpec:
    if sum(map(bool, (name, clip, description))) > 1:
        raise click.UsageError("Give only one of --voice, --ref-audio and --description.")
    if transcript and not clip:
        raise click.UsageError("--ref-text needs the clip that it transcribes, in --ref-audio.")
    if clip or description:
        return VoiceSpec(clip=clip or None, transcript=transcript or None, description=description or None)
    return Voices.load(file).get(name or None)


def _play(chunks: Iterable[Chunk], sample_rate: int) -> None:
    output, size = sys.stdout.buffer, 0
    for number, chunk in enumerate(chunks):
        output.write((b"" if number else wav_header(sample_rate)) + chunk.pcm.astype("<i2").tobytes())
        output.flush()
        size += chunk.pcm.nbytes
    # Redirected to a new file, the stream can be told its length after all.
    header = wav_header(sample_rate, size)
    if output.seekable() and output.tell() == len(header) + size and not _appends(output):
        output.seek(0)
        output.write(header)
        output.seek(0, os.SEEK_END)


def _appends(output: BinaryIO) -> bool:
    """After `>>`, every write goes to the end."""
    try:
        return bool(fcntl.fcntl(output, fcntl.F_GETFL) & os.O_APPEND)
    except OSError:
        return True
