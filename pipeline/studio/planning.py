"""Changes how the book is planned: by `plan --update` for a plan, and by the run's settings for a book."""

from __future__ import annotations

import logging
from typing import Any

from pipeline.books.plans.earlier import EarlierPlan
from pipeline.books.plans.inputs import book_of, planned_inputs
from pipeline.books.plans.writing import write_plan
from pipeline.errors import Refusal
from pipeline.files.outputs import FOLDER, copy_names
from pipeline.manifest.metadata import sidecar
from pipeline.store.inputs import book_digest
from pipeline.studio.cells import refuse_if_open
from pipeline.studio.changes import Change, expect, perform
from pipeline.studio.desk import Desk

log = logging.getLogger(__name__)

_CREDITS = ("credits", "opening_credits", "closing_credits")


def require_book(desk: Desk) -> None:
    """An update must not take up a new draft on the side."""
    folder = desk.folder
    plan = folder.sources["manifest"]
    refuse_if_open(plan)
    if book_of(folder) is None:
        raise Refusal(f"This needs the book that {plan.name} was planned from, and none is there.")
    if "book" in planned_inputs(folder, changed=True):
        raise Refusal(
            "The book has changed since it was planned. Take that up with `pipeline plan --update` first."
        )


def update_plan(desk: Desk, **options: Any) -> None:
    desk.report("Updating the plan")
    plan, book = desk.folder.sources["manifest"], book_of(desk.folder)
    assert book
    written = write_plan(book.path, plan.url, options, update=True)
    log.info("%s", "\n".join(written.report))
    # One copy for each respelling would bury the plan, so they go out of sight.
    if copy := written.copy:
        hidden = next(name for name in copy_names(plan.parent / FOLDER / plan.name) if not name.exists())
        for old, new in ((copy, hidden), (sidecar(copy), sidecar(hidden))):
            if old.exists():
                new.write_bytes(old.read_bytes(), durable=True)
                old.delete()


def add_credits(desk: Desk, opening: str = "", closing: str = "") -> dict[str, Any]:
    old = _credits(desk)
    new = {
        "credits": True,
        "opening_credits": opening.strip() or None,
        "closing_credits": closing.strip() or None,
    }
    return perform(
        desk, swap_credits, Change(kind="credits", key=None, old=old, new=new, label="Added the credits")
    )


def _credits(desk: Desk) -> dict[str, Any]:
    folder = desk.folder
    if book_digest(folder):
        options = folder.info.get("settings", {})
    elif "source" in folder.metadata.extra:
        options = EarlierPlan(folder.sources["manifest"], desk.decoder).options()
    else:
        raise Refusal(
            "Add two rows to the manifest, with the `kind` `opening credits` and `closing credits`."
        )
    return {name: options.get(name) for name in _CREDITS}


def swap_credits(desk: Desk, change: Change) -> None:
    expect(_credits(desk), change, "The setting of the credits")
    if book_digest(desk.folder):
        for name, value in change.new.items():
            desk.set_setting(name, value)
    else:
        require_book(desk)
        update_plan(desk, **change.new)
