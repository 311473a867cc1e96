"""Each shard makes the spoken forms of its own rows alone, and the folder reads as one."""

import json

import pyarrow as pa
import pytest

from pipeline.books.respelling import Respeller
from pipeline.errors import Refusal
from pipeline.run import steps
from pipeline.run.planning import respellers
from pipeline.store import RunFolder, Shard, rows
from tests.pipeline.run.helpers import quire, status

TEXTS = [f"Room {number} is free." if number % 4 else "No figure." for number in range(1, 25)]


@pytest.fixture
def respelt(monkeypatch):
    """The texts that were put through the rules."""
    say, texts = Respeller._say, []
    monkeypatch.setattr(
        Respeller, "_say", lambda self, text, *rest: texts.append(text) or say(self, text, *rest)
    )
    monkeypatch.setattr(rows, "_GROUP_ROWS", 5)
    return texts


def shard(job, name, *flags, code=0):
    return job.run("--spoken-form", "--shard", name, *flags, code=code)


def size(job, name):
    return Shard.parse(name).holds(job.ids).sum()


def cells(job):
    return RunFolder.open(job.out).read_results(["id", "spoken", "row_hash"])


def test_shards_share_the_work_and_end_with_the_rows_of_one_run(job, no_ray, respelt, tmp_path):
    job.write([*TEXTS, "Page 2"], skip=[None] * 24 + ["page number"])
    job.ids.pop()
    shard(job, "0/3")
    assert len(respelt) == size(job, "0/3") == status(job.out)["ok"] == 24 - status(job.out)["pending"]
    waiting = next(row["id"] for row in job.results() if row["status"] == "pending")
    assert "Run its shard first" in quire("accept", job.out, waiting, code=2)
    shared = (job.out / "rows.parquet").stat().st_mtime_ns
    shard(job, "1/3")
    shard(job, "2/3")
    assert len(respelt) == 24 == status(job.out)["ok"] and "Room twenty-one is free." in job.begun()
    for name in ("1/3", "0/2"):
        assert "Nothing to make" in shard(job, name)
    assert (job.out / "rows.parquet").stat().st_mtime_ns == shared
    assert not [name for name in job.results()[0] if name.startswith("_quire")]
    assert "--redo-changed" in shard(job, "0/3", "--seed", 5, code=2)
    assert "18 finished row(s)" in job.run("--no-spoken-form", "--shard", "0/3", code=2)

    by_shards = cells(job)
    assert "Nothing to make" in job.run() and len(respelt) == 24 and not any((job.out / "forms").iterdir())
    job.out = tmp_path / "whole"
    job.run("--spoken-form")
    assert cells(job) == by_shards
    assert "Nothing to make" in shard(job, "0/2") and status(job.out)["ok"] == 24


def test_shards_that_plan_at_once_write_one_and_the_same_file(job, no_ray, respelt, monkeypatch):
    job.write(TEXTS)
    plan, file = steps.plan, job.out / "rows.parquet"

    def overtaken(*arguments):
        monkeypatch.setattr(steps, "plan", plan)
        shard(job, "1/2")
        theirs = file.read_bytes()
        file.unlink()
        planned = plan(*arguments)
        assert file.read_bytes() == theirs
        return planned

    monkeypatch.setattr(steps, "plan", overtaken)
    shard(job, "0/2")
    assert len(job.audit()) == len(respelt) == len(job.begun())


def test_an_edit_or_damage_costs_only_its_own_rows_forms(job, no_ray, respelt):
    job.write(TEXTS)
    for name in ("0/2", "1/2"):
        shard(job, name)
    (job.out / "forms/1of2-forms.parquet").write_bytes(b"PAR1")
    assert "`pipeline run` rebuilds it" in quire("status", job.out, code=2)
    assert "Nothing to make" in shard(job, "1/2") and len(respelt) == 24 + size(job, "1/2")

    respelt.clear()
    job.write([text.replace("free", "taken") for text in TEXTS[:8]] + TEXTS[8:])
    shard(job, "0/2")
    assert 0 < status(job.out)["pending"] == 6 - len(respelt) < 6
    (job.out / "rows.parquet").write_bytes(b"PAR1")
    shard(job, "1/2")
    assert status(job.out)["ok"] == 24
    assert len(respelt) == 6 and len(job.begun()) == 30 and not any(map(str.isdigit, "".join(job.begun())))


def test_a_studio_edit_does_not_have_forms_made_more_than_once(job, no_ray, respelt):
    job.write(TEXTS)
    shard(job, "0/2")
    edits = {id: {"text": text, "spoken": "Edited."} for id, text in zip(job.ids[:6], TEXTS, strict=False)}
    (job.out / "edits.json").write_text(json.dumps(edits))
    shard(job, "1/2")
    assert len(respelt) == 24
    shard(job, "0/2")
    assert [(row["status"], row["spoken"]) for row in job.results()[:6]] == [("ok", "Edited.")] * 6


def test_helpers_give_the_same_forms_and_their_death_is_told(monkeypatch, tmp_path):
    monkeypatch.setattr(respellers, "SECONDS_ALONE", 0)
    monkeypatch.setattr(respellers, "count_cores", lambda: 2)
    (lexicon := tmp_path / "words.csv").write_text("word,say\nRoom,Suite\n")
    batch, alone = pa.record_batch({"text": TEXTS}), Respeller(rules=True, lexicon=lexicon, language="en")
    several = respellers.Respellers(alone)
    assert several.spoken(batch) == alone.spoken(batch)
    assert several.spoken(batch[:1]).to_pylist() == ["Suite one is free."]
    [helper] = several._helpers
    helper.kill()
    with pytest.raises(Refusal, match="has died"):
        several.spoken(batch)
    several.close()
