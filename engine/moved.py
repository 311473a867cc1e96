"""Keeps the import paths of earlier releases working. It is here because every program imports `engine`."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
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


class _Redirect:
    """An import hook: the old path gives the very module that the new one does."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


# First, or a folder that an upgrade left behind, with only __pycache__ in it, would pass for the package.
sys.meta_path.insert(0, _Redirect())
