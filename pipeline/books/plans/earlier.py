"""The plan that is there already, with what it was before its edits."""

from __future__ import annotations

import contextlib
import dataclasses
import hashlib
import os
from pathlib import Path
from typing import Any

from pipeline.books.edits import SPOKEN_KEY
from pipeline.books.options import PlanOptions
from pipeline.books.plan import BookPlan, plan_book
from pipeline.books.plans.inference import dialogue_voice, infer_rows
from pipeline.books.plans.record import Record, find_record, source_digest
from pipeline.books.plans.sheet import read_sheet
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.outputs import KEEP_IT
from pipeline.manifest.characters import GUESS
from pipeline.manifest.encoding import TextDecoder


class EarlierPlan:
    def __init__(self, file: Location, decoder: TextDecoder) -> None:
        self.file = file
        try:
            self.sheet = read_sheet(file, decoder)
        except Refusal as error:
            raise Refusal(
                f"{file} is there already, and cannot be read as a plan. {error} {KEEP_IT}"
            ) from error
        self._record = find_record(file, self.sheet)
        has_marks = any(
            row.get(SPOKEN_KEY) and row.get("source_start") is not None for row in self.sheet.rows
        )
        if not (self._record or has_marks):
            raise Refusal(f"{file} is there already, and `pipeline plan` did not write it. {KEEP_IT}")

    def options(self) -> dict[str, Any]:
        """Those that it was planned with, as far as they are known."""
        if self._record is None:
            about = self.sheet.metadata
            known = {
                "dialogue_voice": dialogue_voice(self.sheet),
                "spoken_form": about.extra.get("spoken_form"),
            }
            if GUESS in self.sheet.schema.names:
                known |= {"characters": True, "dialogue_voice": None}
            return {name: value for name, value in known.items() if value is not None}
        options = dict(self._record.options)
        for name in options.keys() & {"lexicon", "cast"} if self.file.is_local else ():
            options[name] = Path(os.path.normpath(Path(self.file.parent.path, options[name])))
        return options

    def options_with(self, given: dict[str, Any]) -> dict[str, Any]:
        options = self.options() | given
        if given.get("llm") == "":
            options.pop("llm_model", None)
        if "lexicon" in options.keys() - given.keys() and not os.path.exists(options["lexicon"]):
            raise Refusal(
                f"{self.file} was planned with the lexicon {options['lexicon']}, which is gone. "
                "Say where it is now with --lexicon."
            )
        return options

    def record(self, draft: BookPlan, options: PlanOptions) -> Record:
        if self._record:
            return self._record
        digest = source_digest(self.sheet.metadata)
        if options.chapters or digest != source_digest(draft.metadata):
            draft = self._from_its_source(options) or draft
        rows = infer_rows(self.sheet, draft.table, same_source=digest == source_digest(draft.metadata))
        return Record(table=rows, metadata=draft.metadata, options=self.options())

    def _from_its_source(self, options: PlanOptions) -> BookPlan | None:
        """The old draft shows more of the edits than the new one, if it is still there."""
        with contextlib.suppress(OSError, Refusal, KeyError, TypeError):
            source = self.sheet.metadata.extra["source"]
            with open(source["path"], "rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == source["sha256"]:
                    whole = dataclasses.replace(options, chapters=None, encoding=source.get("encoding"))
                    return plan_book(source["path"], whole)
        return None
