"""One run's settings. The flags of `pipeline run` and the keys of a job file are made from these fields."""

from __future__ import annotations

import dataclasses
import difflib
import math
import os
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from engine import Request, RequestError, Sampling
from pipeline.errors import Refusal

Memory = Literal["audio", "folder", "none"]


def setting(help: str, default: Any = None, *, kept: Memory = "none", **more: Any) -> Any:
    """`kept` settings are recorded, and a resumed run inherits them; the `audio` ones also shape the takes.

    `more` may hold `metavar`, the limits `above`, `least` and `most`, and `path` (relative in a job file).
    """
    return dataclasses.field(default=default, metadata={"help": help, "kept": kept, **more})


def _sampling(help: str) -> Any:
    return setting(f"{help} A row's own column wins.", kept="audio")


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """None leaves a choice to the run folder's record, and then to the default."""

    manifest: str = dataclasses.field(metadata={"kept": "none", "path": True})
    out: str | None = setting(
        "The run folder, on disk or s3://. [default: runs/NAME]", metavar="DIR", path=True
    )
    columns: dict[str, str] | None = setting("Reads a manifest column from one of yours.", kept="folder")
    model: str | None = setting("A hub name, an alias or a folder.", kept="audio", metavar="NAME|DIR")
    voice: str | None = setting("The voice of rows that name none.", kept="audio", metavar="NAME")
    voices: str | None = setting("A voices file (TOML).", kept="audio", metavar="FILE", path=True)
    cast: str | None = setting(
        "A pool of voices for the rows: clips, or TOML with a [cast] table.",
        kept="folder",
        metavar="FILE|DIR",
        path=True,
    )
    lexicon: str | None = setting("How to say particular words.", kept="folder", metavar="FILE", path=True)
    spoken_form: bool | None = setting(
        "Write out numbers and abbreviations. [default: for a book]", kept="audio"
    )
    dialogue_voice: str | None = setting(
        "For a book: the voice of quoted speech.", kept="audio", metavar="NAME"
    )
    notes: Literal["skip", "read"] | None = setting("For a book: its notes. [default: skip]", kept="audio")
    max_chars: int | None = setting("For a book: the longest segment.", kept="audio", least=40, most=5000)
    language: str | None = setting("The language of rows that name none.", kept="audio", metavar="NAME")
    seed: int | None = setting(
        "With a row's id, it fixes the row's seeds. [default: 0]", kept="audio", least=0
    )
    non_streaming_mode: bool | None = setting("Qwen3-TTS: all the text in the prompt.", kept="audio")

    greedy: bool | None = _sampling("Always take the likeliest code.")
    temperature: float | None = _sampling("Sampling temperature.")
    top_k: int | None = _sampling("Codes to sample from; 0 keeps all.")
    top_p: float | None = _sampling("Probability mass to sample from.")
    repetition_penalty: float | None = _sampling("Penalty on repeated codes.")
    predictor_temperature: float | None = _sampling("Qwen3-TTS: for codes 1 to 15.")
    predictor_top_k: int | None = _sampling("Qwen3-TTS: for codes 1 to 15.")
    predictor_top_p: float | None = _sampling("Qwen3-TTS: for codes 1 to 15.")
    steps: int | None = _sampling("OmniVoice: unmasking steps.")
    guidance: float | None = _sampling("OmniVoice: guidance scale.")
    speed: float | None = _sampling("OmniVoice and Piper: above 1 is faster.")
    min_seconds: float | None = _sampling("The shortest take.")
    max_seconds: float | None = _sampling("Cuts takes at this length.")
    forced_length: bool | None = setting(
        "For random weights: end each take at about the length that its text suggests.", kept="audio"
    )

    check: Literal["none", "signal", "asr"] | None = setting(
        "How takes are checked. [default: signal]", kept="folder"
    )
    asr_model: str | None = setting("The recogniser of --check asr.", kept="folder", metavar="NAME|DIR")
    check_fraction: float | None = setting(
        "The share of rows to transcribe. [default: 1]", kept="folder", least=0, most=1
    )
    max_attempts: int = setting("Takes to try before a row fails.", 3, least=1)
    audio_format: Literal["wav", "flac"] | None = setting("Of new takes. [default: wav]", kept="folder")

    chapters: str | None = setting("Speak only these chapters for now.", metavar="1-2")
    limit: int | None = setting("Speak a spread of N rows, and forecast the rest.", metavar="N", least=1)
    retry_failed: bool = setting("Try the failed rows again, with new seeds.", False)
    redo_changed: bool = setting("Allow changed settings to remake finished rows.", False)
    fresh_settings: bool = setting("Keep none of the last run's settings but its model.", False)
    shard: str | None = setting("Speak only this share of the manifest, from 0/N.", metavar="I/N")

    address: str | None = setting("Join this Ray cluster, and start none.", metavar="RAY")
    workers: int | None = setting("[default: one a GPU; for Piper, one a core]", least=1)
    device: Literal["cuda", "cpu"] | None = setting("[default: cuda, if there is a card or a cluster]")
    accel: Literal["auto", "graph", "flashinfer", "torch-graph", "torch"] = setting(
        "A mode named outright fails instead of stepping down.", "auto"
    )
    gpu_memory: float | None = setting("Each GPU's budget. [default: most of it]", metavar="GB", above=0)
    max_batch: int | None = setting("Rows that a worker speaks at once. [default: what fits]", least=1)
    stall_timeout: float = setting("Replace a worker that is stuck this long.", 300.0, metavar="S", above=0)
    outage_timeout: float = setting("Wait this long for an object store.", 900.0, metavar="S", least=0)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, os.PathLike):
                object.__setattr__(self, field.name, value := os.fspath(value))
            _check(field, value)
        try:
            Request(id="", text="text", sampling=self.sampling(), **self.lengths())
        except RequestError as error:
            raise Refusal(str(error)) from error

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> RunSettings:
        """Takes `top-k` for `top_k`, as the flag is spelt."""
        named = {name.replace("-", "_"): value for name, value in values.items()}
        for name in sorted(named.keys() - KINDS.keys()):
            close = difflib.get_close_matches(name, list(KINDS), n=1)
            raise Refusal(
                f"There is no setting {name!r}." + (f" Did you mean {close[0]!r}?" if close else "")
            )
        if "manifest" not in named:
            raise Refusal("The setting `manifest` is missing.")
        return cls(**named)

    def given(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = {
            field.name: (getattr(self, field.name), field.default) for field in dataclasses.fields(self)
        }
        return {name: value for name, (value, default) in values.items() if value != default}

    def kept(self, *memories: Memory) -> dict[str, Any]:
        fields = dataclasses.fields(self)
        return {
            field.name: getattr(self, field.name) for field in fields if field.metadata["kept"] in memories
        }

    def sampling(self) -> Sampling:
        return Sampling(**self._those_given(field.name for field in dataclasses.fields(Sampling)))

    def lengths(self) -> dict[str, Any]:
        return self._those_given(("min_seconds", "max_seconds", "speed"))

    def _those_given(self, names: typing.Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name, None)) is not None}


def _kind(hint: Any) -> Any:
    """The type without its `| None`."""
    return typing.get_args(hint)[0] if typing.get_origin(hint) in (typing.Union, types.UnionType) else hint


KINDS = {name: _kind(hint) for name, hint in typing.get_type_hints(RunSettings).items()}


def choices(name: str) -> tuple[str, ...]:
    return typing.get_args(KINDS[name]) if typing.get_origin(KINDS[name]) is Literal else ()


def _check(field: dataclasses.Field[Any], value: Any) -> None:
    if value is None and field.default is None:
        return
    if wanted := _unmet(field, value):
        raise Refusal(f"{field.name} must be {wanted}, not {value!r}.")


def _unmet(field: dataclasses.Field[Any], value: Any) -> str | None:
    kind, limits = KINDS[field.name], field.metadata
    if allowed := choices(field.name):
        return None if value in allowed else f"one of {', '.join(allowed)}"
    if kind is str:
        return None if isinstance(value, str) and value.strip() else "some text"
    if kind is bool:
        return None if isinstance(value, bool) else "true or false"
    if kind not in (int, float):
        is_table = isinstance(value, dict) and all(isinstance(item, str) for item in value.values())
        return None if is_table else "a table of names"
    if isinstance(value, bool) or not isinstance(value, int | kind) or not abs(value) < math.inf:
        return "a whole number" if kind is int else "a number"
    if value <= limits.get("above", -math.inf):
        return f"above {limits['above']}"
    if value < limits.get("least", -math.inf):
        return f"at least {limits['least']}"
    return f"at most {limits['most']}" if value > limits.get("most", math.inf) else None
