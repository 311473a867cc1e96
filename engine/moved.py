"""Keeps the modules and names of earlier releases. It is here because every program imports `engine`."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

# Old module: the module that holds its names now. Sorted, one a line.
MOVED: dict[str, str] = {
    # engine
    "engine.catalog.configs": "engine.catalog.registry",
    "engine.catalog.info": "engine.info",
    "engine.catalog.published": "engine.catalog.registry",
    "engine.omnivoice.schedule": "engine.omnivoice.unmasking",
    "engine.piper_noise": "engine.piper.noise",
    "engine.qwen3.clip_cache": "engine.qwen3.clip_encoder",
    "engine.runtime.buckets": "engine.runtime.graphs",
    # pipeline
    "pipeline.audio_formats": "pipeline.server.audio_formats",
    "pipeline.audiobook.staging": "pipeline.files.location",
    "pipeline.books.builder": "pipeline.books.readers.builder",
    "pipeline.books.decoding": "pipeline.retired",
    "pipeline.books.english": "pipeline.languages.english",
    "pipeline.books.english.abbreviations": "pipeline.languages.english.abbreviations",
    "pipeline.books.english.capitals": "pipeline.languages.english.capitals",
    "pipeline.books.english.numbers": "pipeline.languages.english.numbers",
    "pipeline.books.english.numerals": "pipeline.languages.english.numerals",
    "pipeline.books.english.quantities": "pipeline.languages.english.quantities",
    "pipeline.books.english.rules": "pipeline.languages.english.rules",
    "pipeline.books.epub": "pipeline.books.readers.epub",
    "pipeline.books.epub_book": "pipeline.books.readers.epub_book",
    "pipeline.books.language": "pipeline.languages.detection",
    "pipeline.books.markup": "pipeline.books.readers.markup",
    "pipeline.books.pls": "pipeline.books.readers.pls",
    "pipeline.books.roman": "pipeline.languages.roman",
    "pipeline.books.semantics": "pipeline.books.readers.semantics",
    "pipeline.books.text_book": "pipeline.books.readers.text_book",
    "pipeline.books.xhtml": "pipeline.books.readers.xhtml",
    "pipeline.checks.recheck": "pipeline.review.recheck",
    "pipeline.checks.review": "pipeline.review.accept",
    "pipeline.job_steps": "pipeline.jobs.steps",
    "pipeline.job_tables": "pipeline.jobs.job_file",
    "pipeline.location": "pipeline.files.location",
    "pipeline.run.backlog": "pipeline.run.driving.backlog",
    "pipeline.run.cluster": "pipeline.cluster",
    "pipeline.run.designs": "pipeline.run.planning.designs",
    "pipeline.run.driver": "pipeline.run.driving.driver",
    "pipeline.run.finisher": "pipeline.run.worker.finisher",
    "pipeline.run.fleet": "pipeline.run.driving.fleet",
    "pipeline.run.job": "pipeline.run.steps",
    "pipeline.run.job_file": "pipeline.jobs.job_file",
    "pipeline.run.meter": "pipeline.run.driving.meter",
    "pipeline.run.pieces": "pipeline.run.worker.pieces",
    "pipeline.run.pilot": "pipeline.run.planning.pilot",
    "pipeline.run.plan": "pipeline.run.planning.plan",
    "pipeline.run.progress": "pipeline.run.driving.progress",
    "pipeline.run.recorder": "pipeline.run.driving.recorder",
    "pipeline.run.respelt": "pipeline.run.planning.respelt",
    "pipeline.run.resume": "pipeline.run.planning.resume",
    "pipeline.run.sources": "pipeline.run.planning.sources",
    "pipeline.run.speaking": "pipeline.run.driving.speak",
    "pipeline.run.storage": "pipeline.files.outages",
    "pipeline.run.styles": "pipeline.run.planning.styles",
    "pipeline.run.submission": "pipeline.jobs.submission",
    "pipeline.run.voice_cache": "pipeline.run.worker.voice_cache",
    "pipeline.server.shelf": "pipeline.server.voices",
    "pipeline.speaking": "pipeline.manifest.requests",
    "pipeline.store.draft": "pipeline.store.rows",
    "pipeline.store.files": "pipeline.files.location",
    "pipeline.trial": "pipeline.review.trial",
}

# Today's module: each name that it had, and what that is now, as NAME or as MODULE:NAME.
RENAMED: dict[str, dict[str, str]] = {
    "engine.accel": {"Plan": "ModeChoice", "make_plan": "choose_modes"},
    "engine.catalog.choice": {"Lineup": "ModelSet", "lineup": "model_set"},
    "engine.catalog.registry": {
        "PIPER_BY_LANGUAGE": "engine.piper.family:BY_LANGUAGE",
        "QWEN_PRESETS": "engine.qwen3.family:_PRESETS",
        "QWEN_VARIANTS": "engine.qwen3.family:_VARIANTS",
        "piper_info": "engine.piper.family:_info",
    },
    "engine.languages": {
        "QWEN_LANGUAGES": "engine.qwen3.family:_LANGUAGES",
        "qwen_language": "engine.retired:qwen_language",
    },
    "engine.omnivoice.model": {"Model": "Checkpoint", "load_model": "Checkpoint"},
    "engine.omnivoice.script": {"Piece": "TextPiece", "plan": "plan_pieces"},
    "engine.omnivoice.take": {"Row": "BatchRow", "Take": "OmniVoiceTake"},
    "engine.qwen3.batcher": {"Progress": "StepResult"},
    "engine.qwen3.chunks": {"Piece": "LaneFrames"},
    "engine.qwen3.take": {"Take": "Qwen3Take"},
    "engine.takes": {"reseeded": "engine.retired:reseeded"},
    "pipeline.audiobook.book": {"MAX_PAUSE_S": "MAX_PAUSE_SECONDS", "Segment": "BookRow"},
    "pipeline.audiobook.measure": {"Finding": "LimitCheck"},
    "pipeline.audiobook.tracks": {"Studio": "TrackMaker", "default_jobs": "default_parallel"},
    "pipeline.books.options": {
        "EPUB_SUFFIXES": "pipeline.retired:EPUB_SUFFIXES",
        "MARKDOWN_SUFFIXES": "pipeline.retired:MARKDOWN_SUFFIXES",
    },
    "pipeline.books.outline": {"join_lines": "pipeline.books.joining:join_lines"},
    "pipeline.books.readers.markup": {"parse_bytes": "pipeline.retired:parse_bytes"},
    "pipeline.checks.signal": {
        "OVER_BACKGROUND_DB": "pipeline.checks.ending:OVER_BACKGROUND_DB",
        "PADDING_DB": "pipeline.checks.ending:PADDING_DB",
    },
    "pipeline.cli.model_options": {"chosen_lineup": "chosen_models"},
    "pipeline.export.formats.base": {"Entry": "Listed", "Layout": "SetLayout"},
    "pipeline.export.settings": {"QWEN_RATE": "pipeline.retired:QWEN_RATE"},
    "pipeline.export.shard": {"Shard": "SetShard"},
    "pipeline.languages.english.abbreviations": {
        "say_addresses": "pipeline.languages.english.web:say_web_addresses",
    },
    "pipeline.manifest.encoding": {"detect": "pipeline.retired:detect"},
    "pipeline.manifest.schema": {
        "LENGTH_COLUMNS": "pipeline.manifest.row:LENGTH_COLUMNS",
        "SAMPLING_COLUMNS": "pipeline.manifest.row:SAMPLING_COLUMNS",
    },
    "pipeline.manifest.voices_file": {"voice_from_table": "pipeline.retired:voice_from_table"},
    "pipeline.review.recheck": {"Outcome": "CheckTotals"},
    "pipeline.run.driving.driver": {
        "FAILED_SHARE_TO_STOP": "pipeline.run.driving.tally:FAILED_SHARE_TO_STOP",
        "FAILURES_IN_A_ROW_TO_STOP": "pipeline.run.driving.tally:FAILURES_IN_A_ROW_TO_STOP",
        "FAILURES_TO_STOP": "pipeline.run.driving.tally:FAILURES_TO_STOP",
    },
    "pipeline.run.planning.styles": {"row_hashes": "pipeline.run.planning.hashing:row_hashes"},
    "pipeline.run.worker": {
        "EXCHANGE_SECONDS": "pipeline.run.worker.loop:EXCHANGE_SECONDS",
        "peak_host_memory": "pipeline.run.worker.loop:peak_host_memory",
        "worker_name": "pipeline.run.worker.loop:worker_name",
    },
    "pipeline.run.worker.pieces": {"GAP_SECONDS": "pipeline.run.worker.outcomes:GAP_SECONDS"},
    "pipeline.server.voices": {"ShelvedVoice": "ServedVoice"},
}


class _Redirect:
    """An import hook: the old path gives the very module that the new one does."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name in RENAMED and (spec := PathFinder.find_spec(name, path)):
            spec.loader.create_module = _with_old_names  # type: ignore[method-assign, union-attr]
            return spec
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


def _with_old_names(spec: ModuleSpec) -> ModuleType:
    """An empty module that looks old names up on use, so that they cost no import and make no cycle."""

    def look_up(name: str) -> object:
        if not (heir := RENAMED.get(spec.name, {}).get(name)):
            raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")
        return pkgutil.resolve_name(heir if ":" in heir else f"{spec.name}:{heir}")

    module = ModuleType(spec.name)
    vars(module)["__getattr__"] = look_up
    return module


# First, or a folder that an upgrade left behind, with only __pycache__ in it, would pass for the package.
sys.meta_path.insert(0, _Redirect())
