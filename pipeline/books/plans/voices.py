"""The voices file beside a plan."""

from __future__ import annotations

import pyarrow as pa

from pipeline.books.characters.parts import cast_parts
from pipeline.books.options import PlanOptions
from pipeline.books.plan import BookPlan
from pipeline.books.plans.record import Record
from pipeline.casting.voices_draft import VoicesDraft
from pipeline.files import Location
from pipeline.files.outputs import Output
from pipeline.manifest.characters import CHARACTER, DIALOGUE, voices_beside
from pipeline.manifest.encoding import TextDecoder


def draft_voices(
    file: Location,
    plan: BookPlan,
    table: pa.Table,
    options: PlanOptions,
    old: Record | None = None,
    *,
    update: bool = False,
) -> VoicesDraft | None:
    """`table` has the user's edits. A new plan starts afresh only if nobody has edited the file."""
    if not options.characters:
        return None
    beside = voices_beside(file)
    afresh = not update and Output(beside).is_untouched()
    draft = VoicesDraft(beside, TextDecoder(options.encoding), afresh=afresh)
    draft.choose_model(options.model, plan.metadata.language or "en")
    is_repeated = old is not None and old.options.get("dialogue_voice") == options.dialogue_voice
    draft.set_role(DIALOGUE, options.dialogue_voice, is_repeated=is_repeated)
    before = []
    if old and CHARACTER in old.table.column_names:
        before = old.table[CHARACTER].unique().to_pylist()
    cast_parts(draft, table, plan.characters, cast=options.cast, planned_before=before)
    return draft
