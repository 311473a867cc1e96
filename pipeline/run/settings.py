"""One run's settings. The flags of `pipeline run` and the keys of a job file are made from these fields."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from engine import Request, RequestError, Sampling
from pipeline.books.options import LLM_HELP, LLM_MODEL_HELP, Pause, pause_setting
from pipeline.checks.settings import score_names
from pipeline.errors import Refusal
from pipeline.settings import REQUIRED, Settings, setting


def _sampling(help: str) -> Any:
    return setting(f"{help} A row's own column wins.", kept="audio")


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    """None leaves a choice to the run folder's record, and then to the default.

    Settings marked `kept` are recorded, and a resumed run inherits them. The `audio` ones shape the takes.
    """

    manifest: str = setting(None, REQUIRED, path=True)
    out: str | None = setting(
        "The run folder, on disk or s3://. [default: runs/NAME]", metavar="DIR", path=True
    )
    columns: dict[str, str] | None = setting(
        "Reads a manifest column from one of yours.", kept="folder", flag="--column", metavar="NAME=YOURS"
    )
    encoding: str | None = setting(
        "Of the files that are not Unicode. [default: detected]", kept="audio", metavar="NAME"
    )
    model: str | None = setting("A hub name, an alias or a folder.", kept="audio", metavar="NAME|DIR")
    revision: str | None = setting(
        "The model's commit, tag or branch. [default: the one that the run began with]",
        metavar="SHA",
    )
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
    characters: bool | None = setting("For a book: a voice for each character.", kept="audio")
    llm: str | None = setting(LLM_HELP, kept="folder", metavar="URL")
    llm_model: str | None = setting(LLM_MODEL_HELP, kept="folder", metavar="NAME")
    notes: Literal["skip", "read"] | None = setting("For a book: its notes. [default: skip]", kept="audio")
    max_chars: int | None = setting("For a book: the longest segment.", kept="audio", least=40, most=5000)
    pause_clause: float | None = pause_setting(Pause.CLAUSE, kept="folder")
    pause_sentence: float | None = pause_setting(Pause.SENTENCE, kept="folder")
    pause_paragraph: float | None = pause_setting(Pause.PARAGRAPH, kept="folder")
    pause_heading: float | None = pause_setting(Pause.HEADING, kept="folder")
    pause_scene: float | None = pause_setting(Pause.SCENE, kept="folder")
    pause_chapter: float | None = pause_setting(Pause.CHAPTER, kept="folder")
    credits: bool | None = setting("For a book: add opening and closing credits.", kept="folder")
    opening_credits: str | None = setting(
        "Your own, with {title} and {author}.", kept="folder", metavar="TEXT"
    )
    closing_credits: str | None = setting("Likewise.", kept="folder", metavar="TEXT")
    language: str | None = setting("The language of rows that name none.", kept="audio", metavar="NAME")
    seed: int | None = setting(
        "With a row's id, it fixes the row's seeds. [default: 0]", kept="audio", least=0
    )
    non_streaming_mode: bool | None = setting(
        "Qwen3-TTS: all the text in the prompt. [default: yes]", kept="audio"
    )
    precision: Literal["auto", "bf16", "fp16", "fp32", "fp8"] | None = setting(
        "The model's number format. [default: auto]", kept="audio"
    )
    reproducible: bool | None = setting("A seed gives the same samples in any batch.", kept="audio")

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
    speed: float | None = _sampling("OmniVoice, Kokoro and Piper: above 1 is faster.")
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
    words: bool | None = setting("Time each word. It implies --check asr.", kept="folder")
    keep_codes: bool | None = setting("Keep each take's codec tokens.", kept="folder")
    score: str | None = setting(
        "Score each take's likeness to its voice, and its sound. [default: none]",
        kept="folder",
        metavar="similarity,quality",
    )
    min_similarity: float | None = setting(
        "Rejects a take below it; 0 rejects none. [default: 0.72]", kept="folder", least=0, most=0.99
    )
    min_quality: float | None = setting("Likewise. [default: 5.8]", kept="folder", least=0, most=9.9)
    similarity_model: str | None = setting("A speaker model.", kept="folder", metavar="NAME|DIR")
    quality_model: str | None = setting("A model of listeners' ratings.", kept="folder", metavar="NAME|DIR")
    max_attempts: int = setting("Takes to try before a row fails.", 3, least=1)
    audio_format: Literal["wav", "flac", "opus"] | None = setting(
        "Of new takes. [default: wav]", kept="folder"
    )
    pack: bool | None = setting("Put new takes in large tar files, not a file each.", kept="folder")
    pack_takes: int | None = setting(
        "The most takes in a pack. [default: 10,000]", kept="folder", metavar="N", least=1, most=100_000
    )

    chapters: str | None = setting("Speak only these chapters for now.", metavar="1-2")
    limit: int | None = setting("Speak a spread of N rows, and forecast the rest.", metavar="N", least=1)
    retry_failed: bool = setting("Try the failed rows again, with new seeds.", False)
    replan: bool = setting("Cut and respell unchanged text anew, and remake the rows that differ.", False)
    redo_changed: bool = setting("Allow changed settings to remake finished rows.", False)
    fresh_settings: bool = setting("Keep none of the last run's settings but its model.", False)
    shard: str | None = setting("Speak only this share of the manifest, from 0/N.", metavar="I/N")

    address: str | None = setting("Join this Ray cluster, and start none.", metavar="RAY")
    workers: int | None = setting("[default: one a GPU; for Piper, one a core]", least=1)
    max_workers: int | None = setting(
        "The most workers to ask a cluster for. [default: as many as the rows can use]", least=1
    )
    workers_per_gpu: int = setting("Workers that share a GPU. Each gets --gpu-memory.", 1, least=1, most=8)
    device: Literal["cuda", "cpu"] | None = setting("[default: cuda, if there is a card or a cluster]")
    accel: Literal["auto", "graph", "flashinfer", "torch-graph", "torch"] = setting(
        "A mode named outright fails instead of stepping down.", "auto"
    )
    gpu_memory: float | None = setting("Each GPU's budget. [default: most of it]", metavar="GB", above=0)
    max_batch: int | None = setting("Rows that a worker speaks at once. [default: what fits]", least=1)
    stall_timeout: float = setting("Replace a worker that is stuck this long.", 300.0, metavar="S", above=0)
    outage_timeout: float = setting("Wait this long for an object store.", 900.0, metavar="S", least=0)

    def check_together(self) -> None:
        score_names(self.score)
        if self.workers_per_gpu > 1 and not self.gpu_memory:
            raise Refusal("Workers that share a GPU each need a budget: add --gpu-memory.")
        try:
            Request(id="", text="text", sampling=self.sampling(), **self.lengths())
        except RequestError as error:
            raise Refusal(str(error)) from error

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> RunSettings:
        return cls.from_table(values)

    def kept(self, *marks: str) -> dict[str, Any]:
        fields = dataclasses.fields(self)
        return {f.name: getattr(self, f.name) for f in fields if f.metadata.get("kept") in marks}

    def sampling(self) -> Sampling:
        return Sampling(**self.those_given(field.name for field in dataclasses.fields(Sampling)))

    def lengths(self) -> dict[str, Any]:
        return self.those_given(("min_seconds", "max_seconds", "speed"))

    def numerics(self) -> dict[str, Any]:
        """How the engine is to compute. Defaults are left out, and so leave no trace in a hash."""
        given = self.those_given(("precision", "reproducible"))
        return {name: value for name, value in given.items() if value not in ("auto", False)}

    def those_given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name, None)) is not None}
