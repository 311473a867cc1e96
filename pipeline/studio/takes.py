"""A line's other takes: made, uploaded, listed and chosen."""

from __future__ import annotations

import posixpath
from typing import Any

from pipeline.errors import Refusal
from pipeline.review.accept import accept
from pipeline.review.offers import on_offer, restore, state_of
from pipeline.review.replace import replace_with
from pipeline.review.takes import RowTake, list_takes
from pipeline.studio.changes import Change, expect, record
from pipeline.studio.desk import Desk
from pipeline.studio.index import Index
from pipeline.studio.speaking import catch_up, count, speak_once, task_for

OFFERED = 3


def name_of(take: RowTake) -> str:
    return posixpath.basename(take.path)


def find_take(desk: Desk, id: str, number: int) -> RowTake:
    take = next((take for take in list_takes(desk.folder, id) if take.number == number), None)
    if take is None or take.is_gone:
        raise Refusal(f"The line has no take {number}, or its file is gone.")
    return take


def describe_takes(desk: Desk, id: str) -> list[dict[str, Any]]:
    return [
        {
            "number": take.number,
            "name": name_of(take),
            "origin": take.origin,
            "seconds": take.entry.duration_s,
            "in_use": take.in_use,
            "is_earlier": take.is_earlier,
            "error": take.entry.error,
            "heard": name_of(take) in desk.notes.heard.value,
        }
        for take in list_takes(desk.folder, id)
        if not take.is_gone
    ]


def retake(desk: Desk, id: str) -> dict[str, Any]:
    """One after another, so that the first can be heard while the others are made."""
    index = catch_up(desk)
    task, made, error = task_for(desk, index, index.position(id)), 0, None
    with (folder := desk.folder).writing() as writer:
        state = state_of(folder, id, task.row_hash)
        for number in range(OFFERED):
            if not desk.report(f"Making take {number + 1} of {OFFERED}", number / OFFERED):
                break
            attempt = state.attempts + number + 1
            entries = speak_once(desk, task._replace(attempt=attempt, last_attempt=attempt))
            writer.append(on_offer(entries, state))
            made += bool(entries[-1].audio_path or entries[-1].rejected_path)
            error = entries[-1].error or error
    if error and not made:
        raise Refusal(f"No take could be made. {error}")
    return {"message": f"Made {count(made, 'take')}. Hear them, and choose."}


def upload(desk: Desk, id: str, name: str, data: bytes) -> dict[str, Any]:
    entry = replace_with(desk.folder, id, data, posixpath.basename(name) or "recording", offer=True)
    number = next(take.number for take in list_takes(desk.folder, id) if take.path == entry.audio_path)
    return {"message": f"The recording is take {number}. Hear it, and choose.", "take": number}


def choose(desk: Desk, id: str, number: int) -> dict[str, Any]:
    index = desk.index(fresh=True)
    if name_of(find_take(desk, id, number)) not in desk.notes.heard.value:
        raise Refusal(f"Hear take {number} before you choose it.")
    position, path = index.position(id), accept(desk.folder, [id], take=number)[id]
    with desk.notes.heard.changing() as heard:
        heard[posixpath.basename(path or "")] = int(index.hashes[position])
    old, new = _standing(index, position), _standing(desk.index(fresh=True), position)
    return record(desk, Change(kind="take", key=id, old=old, new=new, label=f"Chose take {number}", line=id))


def _standing(index: Index, position: int) -> dict[str, Any]:
    [line] = index.lines([position])
    return {
        "sequence": int(index.states.sequence[position]),
        "row_hash": int(index.hashes[position]),
        "path": line["audio_path"],
    }


def swap_take(desk: Desk, change: Change) -> None:
    index = desk.index(fresh=True)
    expect(
        _standing(index, index.position(change.key)) | {"sequence": change.old["sequence"]},
        change,
        "That line",
    )
    restore(desk.folder, change.key, change.new["sequence"])
