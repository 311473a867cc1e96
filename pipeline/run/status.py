"""Where a run folder stands. It takes no lock, so it works during a run."""

from __future__ import annotations

from typing import Any

import pyarrow.compute as pc

from pipeline.books.plans.inputs import changed_since_planning
from pipeline.run.summary import clock
from pipeline.store import STATUSES, RunFolder
from pipeline.store.displaced import displaced
from pipeline.store.reader import busy_starts


def status(folder: RunFolder) -> dict[str, Any]:
    """What `pipeline status --json` prints."""
    ledger = folder.ledger()
    counts, doubtful, unverified = folder.tally(ledger=ledger)
    failures: dict[str, dict[str, Any]] = {}
    audio_s = 0.0
    for table in folder.results(["id", "status", "duration_s", "error_kind", "error"], ledger=ledger):
        audio_s += pc.sum(table.filter(pc.field("status") == "ok")["duration_s"]).as_py() or 0
        for row in table.filter(pc.field("status") == "failed").to_pylist():
            example = {"rows": 0, "example_id": row["id"], "example_error": row["error"]}
            failures.setdefault(row["error_kind"] or "unknown", example)["rows"] += 1
    intervals = folder.throughput()
    made_s, worker_s = (pc.sum(intervals[name]).as_py() or 0.0 for name in ("audio_s", "wall_s"))
    busy_s = float((busy_starts(intervals) + intervals["wall_s"].to_numpy()).max()) if len(intervals) else 0.0
    models = folder.info.get("models", [])
    with folder.rows() as rows:
        out_of_use = displaced(ledger, rows)
    return {
        "running": folder.running(),
        "rows": sum(counts.values()),
        **counts,
        "doubtful": doubtful,
        "unverified": unverified,
        "audio_s": audio_s,
        "speaking_s": busy_s,
        "worker_s": worker_s,
        "audio_s_per_s": made_s / busy_s if busy_s else None,
        "failures": dict(sorted(failures.items(), key=lambda item: -item[1]["rows"])),
        "models": [model["name"] for model in models],
        "random_weights": any(model.get("random_weights") for model in models),
        "changed_inputs": folder.changed_inputs() + changed_since_planning(folder),
        "displaced": {entry.id: entry.audio_path for entry in out_of_use},
    }


def describe(state: dict[str, Any]) -> list[str]:
    idle = "not finished; run it again to resume" if state["pending"] else "finished"
    lines = [
        f"{state['rows']:,} rows: {describe_counts(state)} ({'running' if state['running'] else idle}).",
        f"Audio: {clock(state['audio_s'])}, by {', '.join(state['models']) or 'no model'}.",
        *describe_doubts(state["doubtful"], state["unverified"]),
    ]
    if state["audio_s_per_s"] is not None:
        lines.append(
            f"Throughput: {state['audio_s_per_s']:,.1f} audio-s/s over {clock(state['speaking_s'])}."
        )
    if state["random_weights"]:
        lines.append("The weights are random: the audio is noise, not speech.")
    for kind, failure in state["failures"].items():
        example = f"{failure['example_id']!r}: {failure['example_error']}"
        lines.append(f"Failed as {kind}: {failure['rows']:,}, such as {example}")
    if ids := list(state.get("displaced", ())):
        lines.append(
            f"{len(ids):,} row(s) changed under a recording or a chosen take, such as {ids[0]!r}. "
            "`pipeline takes` lists a row's takes, and `pipeline accept` settles it."
        )
    return lines + state.get("changed_inputs", [])


def describe_counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in STATUSES if counts[name] or name == "ok")


def describe_untimed(count: int) -> str:
    return (
        f"{count:,} take(s) have no word times. `pipeline check --words` adds them, "
        "where a Whisper or CTC model hears words in the take."
    )


def describe_unscored(count: int, score: str) -> str:
    needs = ", where a voice has its row's clip or three takes" * (score == "similarity")
    return f"{count:,} take(s) have no {score} score. `pipeline check --score {score}` adds it{needs}."


def describe_doubts(doubtful: int, unverified: int) -> list[str]:
    lines = [
        (doubtful, "doubtful: kept, but worth a listen. `pipeline report` plays them first."),
        (unverified, "unverified: the recogniser is too weak in their language to check the words."),
    ]
    return [f"{count:,} take(s) are {what}" for count, what in lines if count]
