"""A run's first step: reads what it was given, and refuses what cannot work. It writes nothing."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from dataclasses import dataclass, replace
from typing import Any

from engine.catalog import ModelSet, codec_of, pin
from pipeline.casting.voices_draft import VoicesDraft
from pipeline.checks.settings import scores_in
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest import Findings, Manifest, Voices, validate
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.sounds import PERFORMS
from pipeline.run.planning import resume
from pipeline.run.planning.edited import without_new_forms
from pipeline.run.planning.recipe import Recipe
from pipeline.run.planning.sources import open_sources, refuse_book_settings
from pipeline.run.planning.witness import Witness
from pipeline.run.settings import RunSettings
from pipeline.store import RunFolder, Shard
from pipeline.store.inputs import NOUNS, fingerprint, sources_in

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunInputs:
    started_at: float
    settings: RunSettings
    """With the model named, and with what the folder remembers."""
    folder: RunFolder
    shard: Shard
    manifest: Manifest
    voices: Voices
    recipe: Recipe
    models: ModelSet
    """Those that rows need are pinned to a revision."""
    decoder: TextDecoder
    fingerprints: dict[str, Any]
    """Of the files that were read, taken before the reading."""
    witness: Witness
    voices_draft: VoicesDraft | None = None
    """The voices file of a book's characters, which has yet to be written."""
    rows: int = 0
    performs_tags: bool = False

    @property
    def notices(self) -> list[str]:
        return [model.notice for model in self.models.members if model.revision and model.notice]


def resolve(given: RunSettings, root: Location, cleanup: contextlib.ExitStack) -> RunInputs:
    started_at, shard = time.time(), Shard.parse(given.shard or "0/1")
    folder = RunFolder.find(root) or _new_folder(root)
    files = {name: getattr(given, name) for name in ("voices", "cast", "lexicon")}
    settled: dict[str, Any] = {name: locate(file).url for name, file in files.items() if file}
    settled["address"] = given.address or os.environ.get("RAY_ADDRESS") or None
    settings = resume.inherit(replace(given, **settled), folder.info)
    if settings.words:
        if given.check not in (None, "asr"):
            raise Refusal(f"Words are timed by --check asr, not {given.check}. --no-words turns them off.")
        settings = replace(settings, check="asr")
    scores_in(settings.given(), given.given())
    refuse_book_settings(given)
    for kind, source in folder.sources.items():
        if getattr(given, kind) is None and getattr(settings, kind):
            log.info("Reading the %s %s, as the last run did.", NOUNS[kind], source)
    decoder, known = TextDecoder(settings.encoding), folder.info.get("inputs", {})
    sources = sources_in({"manifest": settings.manifest, "settings": settings.given()})
    fingerprints = {kind: fingerprint(kind, source, known.get(kind)) for kind, source in sources.items()}
    # A model that is only inherited must not undo an edit of the characters' voices file.
    asked = replace(settings, model=given.model)
    try:
        manifest, voices, recipe, file, draft, witness = cleanup.enter_context(
            open_sources(asked, folder, decoder, shard)
        )
    except Refusal as error:
        if kept := ", ".join(sorted(settings.given().keys() - given.given().keys() - {"model", "address"})):
            raise Refusal(f"{error}\nKept from the last run: {kept}. --fresh-settings drops them.") from error
        raise
    if draft:
        settings = replace(settings, model=voices.model)
    if file and not settings.voices:
        settings, fingerprints["voices"] = replace(settings, voices=file.url), fingerprint("voices", file)
    # Decoding clips is slow, so a resumed run leaves it to the plan, which knows the rows that are left.
    findings = validated(settings, manifest, voices, clips=not folder.info)
    models = _pinned_models(findings, settings, folder)
    model = locate(findings.model).url if models.members[0].is_local else findings.model
    inputs = RunInputs(
        started_at,
        replace(settings, model=model),
        folder,
        shard,
        manifest,
        voices,
        recipe,
        models,
        decoder,
        fingerprints,
        witness,
        draft,
        rows=findings.rows,
        performs_tags=folder.info.get(PERFORMS, not folder.info and "source" not in manifest.metadata.extra),
    )
    for line in filter(None, [findings.notice, *findings.warnings, *inputs.notices]):
        log.warning("%s", line)
    return inputs


def validated(settings: RunSettings, manifest: Manifest, voices: Voices, *, clips: bool) -> Findings:
    findings = validate(
        without_new_forms(manifest),
        voices=voices,
        model=settings.model,
        revision=settings.revision,
        cluster=bool(settings.address),
        clips=clips,
    )
    findings.refuse()
    return findings


def _pinned_models(findings: Findings, settings: RunSettings, folder: RunFolder) -> ModelSet:
    needed = {findings.lineup.for_kind(kind) for kind in findings.kinds} | findings.other_models
    if "design" in findings.kinds:
        if (cloner := findings.lineup.for_kind("clone")).can_clone:
            needed.add(cloner)
        else:
            findings.warnings.append(f"{cloner.label} cannot clone, so a described voice differs by row.")
    for model in needed:
        model.check_precision(settings.precision)
        if settings.keep_codes:
            codec_of(model)
    # A hub model keeps the revision that the run began with. Local weights are fingerprinted anew.
    began_with = resume.revisions_in(folder.info)
    pinned = {
        model: pin(model, model.revision or (None if model.is_local else began_with.get(model.name)))
        for model in needed
    }
    others = sorted(findings.other_models, key=lambda model: model.name)
    return ModelSet(tuple(pinned.get(model, model) for model in (*findings.lineup.members, *others)))


def _new_folder(root: Location) -> RunFolder:
    if "/runtime_resources/working_dir_files/" in root.path:
        raise Refusal(
            f"{root} is in Ray's copy of the working folder, which ends with the job. Give --out in full."
        )
    if root.info().is_file:
        raise Refusal(f"{root} is a file. --out names a folder.")
    for name in ("results.parquet", "throughput.parquet", "rows.parquet"):
        # Beside a ledger it is a run's own, and another shard may have written run.json just now.
        if (root / name).exists() and not (root / "ledger").exists() and not (root / "run.json").exists():
            raise Refusal(
                f"{root} is not a run folder, and a run would replace its {name}. Choose another --out."
            )
    return RunFolder(root, {})
