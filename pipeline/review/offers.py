"""Takes that are on offer: in the ledger, but not their row's audio until a person accepts one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from pipeline.store import Entry, RunFolder
from pipeline.store.entry import from_table
from pipeline.store.results import find_rows


def state_of(folder: RunFolder, id: str, row_hash: int) -> Entry:
    [latest] = from_table(folder.ledger().latest(np.array([row_hash], np.int64)))
    return latest if latest.status else Entry(id, row_hash, "keep", "pending", 0)


def on_offer(takes: Sequence[Entry], state: Entry) -> list[Entry]:
    """The entries that record the takes, and then leave the row as it was. Append them as one part."""
    return [*takes, _restated(state, takes[-1].attempts)]


def _restated(state: Entry, attempts: int) -> Entry:
    return state._replace(event="keep" if state.event == "take" else state.event, attempts=attempts)


def restore(folder: RunFolder, id: str, sequence: int) -> None:
    """Puts a row back as it was at that entry of the ledger (0: before any). Later takes stay on offer."""
    with folder.writing() as writer:
        with folder.rows() as rows:
            [(_, row_hash)] = find_rows(rows, [id])
        now = state_of(folder, id, row_hash)
        wanted = (pc.field("row_hash") == row_hash) & (pc.field("sequence") == sequence)
        found = (entry for table in folder.ledger().history() for entry in from_table(table.filter(wanted)))
        writer.append([_restated(next(found, Entry(id, row_hash, "keep", "pending", 0)), now.attempts)])
