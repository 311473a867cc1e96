"""Takes up what was edited, as `pipeline run` does, and speaks with the model that is loaded."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import Refusal
from pipeline.run.messages import Task
from pipeline.run.planning.designs import Designs
from pipeline.run.planning.hashing import row_hashes
from pipeline.run.planning.plan import RunPlan, plan
from pipeline.run.planning.resolve import RunInputs
from pipeline.run.planning.styles import StyleResolver, said
from pipeline.store import Entry
from pipeline.store.ledger import FAILED, PENDING
from pipeline.store.rows import RECIPE_KEY
from pipeline.store.shard import WHOLE
from pipeline.store.sweep import sweep
from pipeline.store.takes import take_folder
from pipeline.studio.desk import Desk
from pipeline.studio.index import Index, Positions

Chooser = Callable[[Index], Positions]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def catch_up(desk: Desk) -> Index:
    """Takes up edits that were made elsewhere, so that ours is made on top of them. It speaks nothing."""
    index = desk.index(fresh=True)
    if desk.folder.changed_inputs() or RECIPE_KEY not in index.recorded:
        take_up(desk)
    return desk.index(fresh=True)


def take_up(desk: Desk, choose: Chooser | None = None, on_planned: Callable[[], None] = lambda: None) -> str:
    """Plans the run again, and speaks the rows that `choose` picks. Tells what came of it."""
    desk.report("Reading the book")
    inputs = desk.inputs(fresh=True)
    with contextlib.ExitStack() as cleanup:
        planned = plan(inputs, (), cleanup)
        on_planned()
        try:
            if choose and planned.designs.missing:
                _design(desk, inputs, planned.designs)
                planned.hash_again()
            desk.keep(inputs)
            positions = choose(desk.index(fresh=True)) if choose else np.zeros(0, np.intp)
            _speak(desk, planned, positions)
        finally:
            sweep(planned.writer, inputs.folder.ledger())
            planned.writer.publish()
    index = desk.index(fresh=True)
    made, failed = int(index.is_ok[positions].sum()), int((index.status[positions] == FAILED).sum())
    sentences = {
        f"Spoke {count(made, 'line')}.": made,
        f"{count(failed, 'line')} failed the checks.": failed,
        f"Stopped, with {count(len(positions) - made - failed, 'line')} left.": len(positions)
        - made
        - failed,
        f"{count(len(planned.displaced), 'chosen take')} went out of use.": planned.displaced,
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def changed_since(before: Index, line: str | None) -> Chooser:
    """The rows that a change has left without audio. Those that had none, as in a sample, stay so."""
    waiting = before.ids.filter(before.status == PENDING)

    def choose(now: Index) -> Positions:
        is_new = pc.or_(pc.invert(pc.is_in(now.ids, waiting.combine_chunks())), pc.equal(now.ids, line or ""))
        return np.flatnonzero((now.status == PENDING) & is_new.to_numpy())

    return choose


def speak_missing(desk: Desk, chapter: int | None = None) -> dict[str, Any]:
    """The pending and failed rows, of one chapter or of all."""

    def choose(index: Index) -> Positions:
        left = np.flatnonzero(np.isin(index.status, (PENDING, FAILED)))
        return (
            left
            if chapter is None
            else left[np.searchsorted(index.chapter_starts, left, "right") - 1 == chapter]
        )

    return {"message": take_up(desk, choose) or "Every line has its audio."}


def _speak(desk: Desk, planned: RunPlan, positions: Positions) -> None:
    planned.speak_only(positions)
    later = len(positions)
    for stage in planned.stages:
        later -= stage.rows
        if not desk.report(f"Loading {stage.model.label}"):
            return

        def goes_on(left: int, later: int = later) -> bool:
            return desk.report(
                f"Speaking {count(len(positions), 'line')}", 1 - (left + later) / len(positions)
            )

        desk.resident.speak(
            planned.inputs, list(planned.tasks(stage.model)), planned.writer.append, goes_on=goes_on
        )


def _design(desk: Desk, inputs: RunInputs, designs: Designs) -> None:
    desk.report("Designing a voice")
    with designs.making():
        tasks = [task._replace(folder=take_folder(0, WHOLE)) for task in designs.missing]
        desk.resident.speak(inputs, tasks, designs.keep)


def task_for(desk: Desk, index: Index, position: int, **cells: str | None) -> Task:
    """The row's next attempt. With `cells`, it is that of a row which has those in place of its own."""
    inputs, row = desk.inputs(), index.row(position)
    if row["skip"][0].is_valid:
        raise Refusal("That line is skipped. Empty its `skip` cell in the plan to have it spoken.")
    row = pa.record_batch(
        {name: row[name] for name in row.schema.names}
        | {k: pa.array([v], pa.string()) for k, v in cells.items()}
    )
    designs = Designs(inputs)
    styles, places = StyleResolver(inputs, designs).styles(row)
    if designs.missing:
        with inputs.folder.writing(publish=False):
            _design(desk, inputs, designs)
        styles, places = StyleResolver(inputs, designs).styles(row)
    row_hash = int(index.hashes[position])
    if not cells and row_hashes(row, styles, places, inputs.settings.seed or 0)[0] != row_hash:
        raise Refusal("This line's clip or model has changed. `pipeline run` takes that up.")
    if not desk.resident.holds(inputs, styles[0].model):
        desk.report(f"Loading {styles[0].model.label}")
        desk.resident.load(inputs, styles[0].model)
    attempt = 1 if cells else int(index.states.attempts[position]) + 1
    seed = row["seed"][0].as_py() if "seed" in row.schema.names else None
    id, text = index.id_at(position), said(row)[0].as_py()
    return Task(row_hash, id, text, styles[0], take_folder(position, WHOLE), seed, attempt, attempt)


def speak_once(desk: Desk, task: Task) -> Sequence[Entry]:
    entries: list[Entry] = []
    desk.resident.speak(desk.inputs(), [task], entries.extend)
    return entries


def refresh(desk: Desk) -> dict[str, Any]:
    """Takes up the edits that were made elsewhere, and speaks the rows that they changed."""
    outcome = take_up(desk, changed_since(desk.index(fresh=True), None))
    return {"message": f"Took up the changes. {outcome}".strip()}
