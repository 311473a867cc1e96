"""`plan BOOK -o PLAN`: a new plan, one in place of an unedited plan, or an update of an edited one."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline.books import lexicon
from pipeline.books.characters.holding import with_corrections_apart, with_old_speakers
from pipeline.books.options import PlanOptions
from pipeline.books.plan import BookPlan, plan_book
from pipeline.books.plans.changes import find_changes
from pipeline.books.plans.earlier import EarlierPlan
from pipeline.books.plans.inputs import path_from, with_inputs, without_inputs
from pipeline.books.plans.merge import Merge
from pipeline.books.plans.record import Record
from pipeline.books.plans.report import describe_update
from pipeline.books.plans.saving import keep_copy, refuse_another_sidecar, save
from pipeline.books.plans.voices import draft_voices
from pipeline.books.revision import revise
from pipeline.casting.voices_draft import VoicesDraft
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.files.outputs import KEEP_IT
from pipeline.manifest.characters import CHARACTER
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.writer import check_suffix

_SHAPING = ("language", "spoken_form", "notes", "dialogue_voice", "characters", "max_chars")
"""To change one of these is to ask for other rows."""
_SAME_BOOK = 0.2
"""The share of its rows that a plan has in common with any draft of its book."""


@dataclass(frozen=True, kw_only=True)
class Written:
    plan: BookPlan
    report: list[str] = dataclasses.field(default_factory=list)
    copy: Location | None = None
    """Of the plan that was there."""
    voices: VoicesDraft | None = None


def write_plan(
    book: str | Path,
    out: str | Path,
    given: Mapping[str, Any] | None = None,
    *,
    update: bool = False,
    replan: bool = False,
) -> Written:
    """`given` holds fields of `PlanOptions`. An update takes the others from the plan."""
    file, given = locate(out), dict(given or {})
    if file.is_local and Path(file.path).resolve() == Path(book).resolve():
        raise Refusal(f"The manifest would overwrite the book, {book}.")
    check_suffix(file)
    try:
        if file.exists() and not file.info().is_file:
            raise Refusal(f"{file} is a folder. {KEEP_IT}")
        if update and not file.info().size:
            raise Refusal(f"There is no plan at {file} to update. Leave out --update to make one.")
        earlier = EarlierPlan(file, TextDecoder(given.get("encoding"))) if file.info().size else None
        given = earlier.options_with(given) if earlier and update else given
        draft = plan_book(book, PlanOptions(**given))
        refuse_another_sidecar(file, draft.metadata)
        metadata = with_inputs(draft.metadata, file, book=book, lexicon=given.get("lexicon"))
        draft = dataclasses.replace(draft, metadata=metadata)
        record = _record(file, draft, given)
        if earlier and update:
            return _update(earlier, draft, record, PlanOptions(**given), replan)
        if earlier:
            return _replace(earlier, draft, record, PlanOptions(**given))
        voices = draft_voices(file, draft, draft.table, PlanOptions(**given))
        save(file, draft.table, draft.metadata, record, voices)
        return Written(plan=draft, voices=voices)
    except OSError as error:
        raise Refusal(f"Cannot write {file}: {error}") from error


def _record(file: Location, draft: BookPlan, given: dict[str, Any]) -> Record:
    options = {name: value for name, value in given.items() if value not in (None, "")}
    options.pop("model", None)  # The voices file has it, where the user may change it.
    for name in options.keys() & {"lexicon", "cast"}:
        options[name] = path_from(file, options[name])
    return Record(table=draft.table, metadata=draft.metadata, options=options, lexicon=draft.lexicon)


def _replace(earlier: EarlierPlan, draft: BookPlan, new: Record, options: PlanOptions) -> Written:
    old = earlier.record(draft, options)
    changes = find_changes(earlier.sheet, old)
    if not old.file:
        # These may come from options, such as --chapters and --title, of which there is no record.
        chapters = {row.get("chapter") for row in earlier.sheet.rows}
        absent = {row["id"] for row in old.table.to_pylist() if row["chapter"] not in chapters}
        changes = dataclasses.replace(changes, deleted=changes.deleted - absent, about={})
    if edits := changes.describe():
        raise Refusal(
            f"{earlier.file} has been edited ({edits}). --update merges the book with those edits. "
            "To do without them, choose another name or move the file away."
        )
    revision = revise(old.table, draft.table, replan=True)
    table = revision.table if len(revision.removed) < (1 - _SAME_BOOK) * len(old.table) else draft.table
    is_same = (
        table.to_pylist() == earlier.sheet.rows and without_inputs(draft.metadata) == earlier.sheet.metadata
    )
    voices = draft_voices(earlier.file, draft, table, options, old)
    copy = None if old.file or is_same else keep_copy(earlier.file)
    save(earlier.file, table, draft.metadata, dataclasses.replace(new, table=table), voices)
    return Written(plan=dataclasses.replace(draft, table=table), copy=copy, voices=voices)


def _update(
    earlier: EarlierPlan, draft: BookPlan, new: Record, options: PlanOptions, replan: bool
) -> Written:
    old, sheet = earlier.record(draft, options), earlier.sheet
    if options.characters and any(not isinstance(row.get(CHARACTER), str | None) for row in sheet.rows):
        raise Refusal(f"{earlier.file} has a `{CHARACTER}` column that is not text. Rename it first.")
    changes, usual = find_changes(sheet, old), PlanOptions()
    replan |= bool(old.file) and any(
        getattr(options, name) != old.options.get(name, getattr(usual, name)) for name in _SHAPING
    )
    revision = revise(
        old.table,
        draft.table,
        replan=replan or lexicon.changes(old.lexicon, new.lexicon),
        retired=[*old.retired, *sheet.ids],
    )
    shared = len(revision.table) - len(revision.added) + len(revision.recut)
    if shared < _SAME_BOOK * min(len(old.table), len(draft.table)):
        raise Refusal(f"{earlier.file} is the plan of another book: they share {shared:,} row(s). {KEEP_IT}")
    asks_anew = any(
        getattr(options, name) not in (None, old.options.get(name)) for name in ("llm", "llm_model")
    )
    if not (replan or asks_anew):
        revision = with_old_speakers(revision, old.table)
    revision = with_corrections_apart(revision, old.table, changes.cells)
    merge = Merge(sheet, old.table, changes, revision)
    asked = {name for name, value in new.options.items() if value != old.options.get(name)}
    about = {name: value for name, value in changes.about.items() if name not in asked}
    metadata = dataclasses.replace(draft.metadata, **about, extra=sheet.metadata.extra | draft.metadata.extra)
    report = list(describe_update(old.table, revision, merge))
    if not old.file:
        report.append(
            "There was no record of how the plan was made, so its edits were worked out from its cells. "
            "Look over the added rows: one that you had deleted may be among them. "
            "If it was made with --lexicon, --notes or --max-chars, update it again with the same."
        )
    record = dataclasses.replace(new, table=revision.table, retired=[*old.retired, *revision.removed])
    voices = draft_voices(earlier.file, draft, merge.table, options, old, update=True)
    copy = keep_copy(earlier.file)
    save(earlier.file, merge.table, metadata, record, voices)
    plan = dataclasses.replace(draft, table=revision.table)
    return Written(plan=plan, report=report, copy=copy, voices=voices)
