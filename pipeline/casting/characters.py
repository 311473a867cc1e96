"""A manifest whose rows take the voices of their characters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import pyarrow as pa

from pipeline.manifest import Manifest, Voices, column
from pipeline.manifest.characters import CHARACTER, DIALOGUE, NARRATOR, name_key
from pipeline.manifest.problems import Report, quote, refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.settings import suggestion

_LISTED = 10


class CharacterManifest(Manifest):
    """A row keeps a `voice` of its own, unless that is the general one of dialogue."""

    def __init__(self, rows: Manifest, voices: Voices) -> None:
        self.location, self.name, self.metadata = rows.location, rows.name, rows.metadata
        self._rows, self._voices = rows, voices
        has_voices = "voice" in rows.schema.names
        self.schema = rows.schema if has_voices else rows.schema.append(pa.field("voice", pa.string()))
        self.warnings = [*rows.warnings, *self._strangers()]

    def count_rows(self) -> int:
        return self._rows.count_rows()

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        for batch in self._rows.batches(size, report=report):
            voices = list(map(self._voice, column(batch, "voice").to_pylist(), _names(batch)))
            cells = {name: batch[name] for name in batch.schema.names} | {"voice": voices}
            yield pa.record_batch([cells[name] for name in self.schema.names], schema=self.schema)

    def _voice(self, own: str | None, character: str) -> str | None:
        if own and own.casefold() != DIALOGUE:
            return own
        voice = (self._voices.of_character(character) or DIALOGUE) if character else own
        # These two fall to the run's own voice: `--voice` may have replaced the file's narrator.
        key = (voice or "").casefold()
        return None if key == NARRATOR or (key == DIALOGUE and key not in self._voices.named) else voice

    def _strangers(self) -> Iterator[str]:
        counts = Counter[str]()
        for batch in self._rows.batches(report=lambda _: None):
            counts.update(_names(batch))
        unknown = [name for name, _ in counts.most_common() if name and not self._voices.of_character(name)]
        for name in unknown[:_LISTED]:
            yield (
                f"The voices file has no character {quote(name)}, so {counts[name]:,} row(s) get the "
                f"dialogue voice.{suggestion(name_key(name), self._voices.characters)}"
            )
        if len(unknown) > _LISTED:
            yield f"It lacks {len(unknown) - _LISTED:,} more characters."


def _names(batch: pa.RecordBatch) -> list[str]:
    return ["" if name is None else str(name).strip() for name in batch[CHARACTER].to_pylist()]
