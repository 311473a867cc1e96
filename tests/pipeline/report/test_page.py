import shutil

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import soundfile
from click.testing import CliRunner

from pipeline.cli import main
from pipeline.files import locate
from pipeline.report.workers import work
from pipeline.store import THROUGHPUT, RunFolder, StagedRows
from pipeline.store.entry import from_table
from scripts.benchmark import made_up_run
from scripts.stitched_run import stitch_run
from tests.pipeline.run.helpers import quire

HOSTILE = "</dd><script>document.title='run'</script><img src=x> & $(x) 'quoted'"


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the page away from its run, and fails if it complains or asks for anything more."""
    page, troubles = browser.new_page(), []
    file = tmp_path / "elsewhere" / "page.html"
    page.on("console", lambda message: troubles.append(message.text))
    page.on(
        "request", lambda sent: sent.url.startswith(("data:", file.as_uri())) or troubles.append(sent.url)
    )

    def open_(folder):
        result = CliRunner().invoke(main, ["report", folder.root.url, "-o", str(file), "--worst", "3"])
        assert (result.exit_code, result.output) == (0, f"{file}\n"), result.exception
        page.goto(file.as_uri())
        return page

    yield open_
    page.close()
    assert not troubles


def one_row(path, entry=None, **cells):
    batch = pa.record_batch({name: [value] for name, value in cells.items()} | {"row_hash": [1]})
    batch = batch.append_column("skip", pa.nulls(1, pa.string()))
    folder = RunFolder(locate(path), {})
    with folder.writing() as writer:
        writer.write_rows(StagedRows([batch], batch.schema))
        writer.write_info()
        if entry:
            writer.append([{"id": cells["id"], "row_hash": 1, "event": "take", "attempts": 1} | entry])
    return folder


def test_the_figures_are_the_runs_and_the_worst_takes_play(open_report, tmp_path):
    folder = made_up_run.write(tmp_path / "run", 2000)
    results = folder.read_results()
    ok, failed = (results.filter(pc.field("status") == status) for status in ("ok", "failed"))
    hours = pc.sum(ok["duration_s"]).as_py() / 3600
    page = open_report(folder)

    # Four GPUs for half an hour.
    totals = [f"{hours:.1f}", f"{hours / 2:.1f}", "1,980", "20", "0"]
    assert page.locator("#totals b").all_inner_texts() == totals
    assert "hours per GPU-hour" in page.inner_text("#totals")
    assert page.locator("#workers svg").count() == 4
    assert page.locator("#failures tr").nth(1).inner_text().split() == ["last_word", "10", "10"]
    guest = ok.filter(pc.field("voice") == "guest")
    cells = page.locator("#voices tr", has_text="guest").locator("td").all_inner_texts()
    assert (cells[1], cells[3].split()[0]) == ("660", f"{np.median(guest['duration_s']):.1f}")

    doubts, rest = ok.filter(pc.field("check_score") >= 0.9), ok.filter(pc.field("check_score") < 0.9)
    assert page.locator("h2").first.inner_text() == "Doubts, worst first"
    assert f"{len(doubts)} doubtful" in page.inner_text("#totals")
    for section, rows in (("#doubts", doubts), ("#accepted", rest), ("#failed", failed)):
        worst = rows.sort_by([("check_score", "descending")])[:3]
        assert page.locator(f"{section} header b").all_inner_texts() == worst["id"].to_pylist()
    first, text = page.locator("#failed article").first, worst["text"][0].as_py()
    assert first.locator(".text").inner_text() == text
    assert first.locator("mark").all_inner_texts() == text.split()[-1:]
    play = "async (sound) => { await sound.play(); return sound.duration }"
    assert first.locator("audio").evaluate(play) == pytest.approx(10, abs=0.2)


def test_text_stays_text_and_a_missing_file_is_no_obstacle(open_report, tmp_path):
    entry = {"status": "failed", "rejected_path": "rejected/gone.wav", "check_score": 2.0}
    entry |= dict.fromkeys(["error_kind", "error", "transcript"], HOSTILE)
    page = open_report(one_row(tmp_path / "run", entry, id=HOSTILE, text=HOSTILE, voice=HOSTILE))
    assert page.locator("script, img").count() == 0
    assert page.locator("header b, .text, .heard").all_inner_texts() == [HOSTILE] * 3
    assert "Cannot read rejected/gone.wav" in page.inner_text("#failed")


def test_a_run_that_has_made_nothing_yet(open_report, tmp_path):
    page = open_report(one_row(tmp_path / "run", id="a", text="Soon."))
    assert page.locator("#totals b").all_inner_texts() == ["0.0", "–", "0", "0", "1"]


def test_the_clock_stops_between_a_run_and_its_resumption():
    intervals = [
        {"worker": worker, "started_at": start * 10**6, "wall_s": 10, "audio_s": audio}
        for worker, start, audio in [("a", 0, 100), ("a", 10, 300), ("b", 86_400, 50)]
    ]
    found = work(pa.Table.from_pylist(intervals, THROUGHPUT))
    assert found.clock_seconds == 30
    assert [worker.speeds.tolist() for worker in found.workers] == [[10, 30, 0], [0, 0, 5]]


def test_only_an_unchanged_report_is_replaced(tmp_path):
    stitch_run(tmp_path / "run", [{"text": "Words."}])
    (mine := tmp_path / "mine.csv").write_text("text\nMine.\n")
    assert "which Quire did not make" in quire("report", tmp_path / "run", "-o", mine, code=2)
    assert mine.read_text() == "text\nMine.\n"
    command = ("report", tmp_path / "run", "-o", page := tmp_path / "page.html")
    quire(*command)
    quire(*command)
    page.write_text(noted := page.read_text() + "<p>My notes")
    assert "has been changed" in quire(*command, code=2) and page.read_text() == noted
    shutil.rmtree(tmp_path / ".quire")  # As the first release left it.
    quire(*command)
    assert (tmp_path / ".quire/page.old-1.html").read_text() == noted != page.read_text()


def test_what_a_listener_is_offered_on_a_phone(open_report, tmp_path):
    sounds = {"good": np.sin(np.arange(80_000) / 9) / 4, "silent": np.zeros(16_000), "empty": np.zeros(0)}
    for name, samples in sounds.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 16_000)
    takes = ["good", "good", "silent", "empty"]
    rows = [{"text": "Words.", "voice": "narrator", "take": tmp_path / f"{name}.wav"} for name in takes]
    folder = stitch_run(tmp_path / "run", [*rows, {"text": "Page 12", "skip": "page number"}])
    flawless, near, *bad = from_table(folder.ledger().latest(np.arange(1, 5)))
    with folder.writing() as writer:
        writer.append(
            [flawless._replace(check_score=0), near._replace(check_score=0.4, check_finding="too_short")]
        )
        failed = {"status": "failed", "error_kind": "silence", "check_score": 100}
        writer.append([entry._replace(rejected_path=entry.audio_path, **failed) for entry in bad])
    page = open_report(folder)
    page.set_viewport_size({"width": 390, "height": 800})

    text = page.inner_text("#failed")
    assert text.count("To make it again: pipeline redo") == 2 and "accept" not in text
    assert "holds no sound" in text and page.locator("#failed audio").count() == 1
    assert "too_short" not in page.inner_text("#accepted")
    assert "page number" in (skipped := page.inner_text("#skipped")) and "Page 12" in skipped
    first, second = page.locator("#accepted audio").all()
    for player in (first, second):
        player.evaluate("(sound) => sound.play()")
    assert [player.evaluate("(sound) => sound.paused") for player in (first, second)] == [True, False]
    lines = (
        "(cell) => { const r = new Range(); r.selectNodeContents(cell); return r.getClientRects().length }"
    )
    assert page.locator("#voices td").first.evaluate(lines) == 1
    assert page.locator("#voices").evaluate("(box) => box.scrollWidth <= box.clientWidth")
