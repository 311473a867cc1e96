"""A producer's day in Chromium: the real command, over a book that Piper has spoken."""

import contextlib
import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import requests
import soundfile
from huggingface_hub import try_to_load_from_cache
from playwright.sync_api import expect

from pipeline.store import RunFolder
from scripts.stand_in.process import Command
from tests.pipeline.audiobook.conftest import listen, timeline
from tests.pipeline.run.helpers import quire

expect.set_options(timeout=120_000)

HOSTILE = "<img src=x onerror=alert(1)>"
STORY = f"""# The Harbour

The boats came home. Then Niamh went out.

"Is it late now?" asked Niamh.

# The Garden

She shut the door.

```
{HOSTILE}
```
"""
KEY = "a–key"


@contextlib.contextmanager
def studio(browser, folder, *flags, **context):
    """The page, which must raise no error and ask no other host for anything."""
    with Command("studio", folder, "--port", 0, *flags) as command:
        assert command.wait_for(lambda: "The studio for" in command.output), command.output
        url, troubles = re.search(r"http://\S+", command.output)[0], []
        with browser.new_context(reduced_motion="reduce", **context) as window:
            page = window.new_page()
            page.set_default_timeout(120_000)
            page.on("pageerror", lambda error: troubles.append(error))
            page.on("request", lambda sent: url in sent.url or troubles.append(sent.url))
            page.goto(url)
            yield page
        command.process.terminate()
        assert command.wait() == 0 and "Traceback" not in command.output and not troubles, command.output


@pytest.fixture
def run(piper, no_ray, tmp_path):
    """A plan's run, by one of two Piper voices in a folder. The other is the same at a slower pace."""
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")
    weights = try_to_load_from_cache("rhasspy/piper-voices", f"en/en_US/ljspeech/medium/{piper}.onnx")
    config = json.loads(Path(f"{weights}.json").read_text())
    for name, pace in (("brisk", 0.9), ("slow", 1.4)):
        (tmp_path / f"en_US-{name}-medium.onnx").symlink_to(weights)
        config["inference"]["length_scale"] = pace
        (tmp_path / f"en_US-{name}-medium.onnx.json").write_text(json.dumps(config))
    (tmp_path / "story.md").write_text(STORY)
    model = tmp_path / "en_US-brisk-medium.onnx"
    quire("plan", tmp_path / "story.md", "-o", tmp_path / "story.csv", "--characters", "--model", model)
    quire("run", tmp_path / "story.csv", "--out", tmp_path / "run", "--workers", 1)
    return tmp_path / "run"


def row(run, words):
    return next(row for row in RunFolder.open(run).read_results().to_pylist() if words in row["text"])


def likeness(one, other):
    """The highest correlation of two sounds, at any lag."""
    size = len(one) + len(other)
    products = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj())
    return products.max() / np.linalg.norm(one) / np.linalg.norm(other)


def does(page, action, message):
    """Waits for the page to say that it is done."""
    page.evaluate("document.getElementById('toast').replaceChildren()")
    action()
    expect(page.locator("#toast")).not_to_be_empty()
    assert message in page.inner_text("#toast")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def fix(page, words):
    page.keyboard.press("Escape")
    page.keyboard.press("/")
    page.keyboard.type(f"{words}\n")
    expect(page.locator(".line[aria-current]")).to_contain_text(words)
    page.keyboard.press("e")
    expect(page.locator("#fix blockquote")).to_contain_text(words)
    expect(page.locator("#fix")).to_contain_text("In use")


def refuses_bad_requests(page, run):
    def status(name, body=None, **headers):
        url = page.url.partition("#")[0] + name
        return requests.request(
            "POST" if body else "GET", url, data=body, headers=headers, proxies={"http": ""}
        ).status_code

    assert status("api/flag", '{"id": "1", "note": ""}', Origin="http://example.org") == 403
    assert status("api/state", Host="example.org") == 403
    bodies = ("[", "[]", '{"id": 1, "note": ""}', '{"id": "1"}', '{"id": "1", "note": "\\ud800"}')
    assert [status("api/flag", body) for body in bodies] == [400] * 5
    assert [status(name) for name in ("api/page?at=-1", "api/line.wav?id=x", "api/x", "app.py")] == [
        400,
        409,
        404,
        404,
    ]
    assert "Another studio is open" in quire("studio", run, "--port", 0, code=2)


def test_listen_flag_fix_undo_restart_and_deliver(browser, run, tmp_path):
    with studio(browser, run) as page:
        press, current = page.keyboard.press, page.locator(".line[aria-current]")
        expect(current).to_have_text("The Harbour")

        refuses_bad_requests(page, run)

        # Listening and flagging, by keys alone.
        for key in ("]", "]", "]", "]", " "):
            press(key)
        expect(current).to_have_text("The boats came home.")
        page.wait_for_function("() => voice.currentTime > 0.5")
        does(page, lambda: press("f"), "Flagged")
        assert page.evaluate("voice.playbackRate") == 2
        expect(page.locator("#toast")).to_contain_text("the last line")
        expect(page.locator("#progress")).to_contain_text("100% heard")
        assert page.locator("#text .line").last.text_content() == HOSTILE and not page.locator("img").count()
        press("Shift+ArrowLeft")
        page.click(".line.flagged")
        press(" ")
        press("n")
        does(page, lambda: page.keyboard.type(f"{HOSTILE}\n"), "Saved a note")
        does(page, lambda: press("d"), "nearest to a limit")

        # Other takes: none is the line's until it is heard and chosen.
        fix(page, "went out")
        first = row(run, "went out")["audio_path"]
        does(page, lambda: press("r"), "Made 3 takes")
        assert row(run, "went out")["audio_path"] == first
        expect(button(page, "Use take 2")).to_be_disabled()
        press("Enter")
        does(page, button(page, "Use take 2").click, "Chose take 2")
        assert row(run, "went out")["audio_path"].endswith("-2.wav")
        does(page, lambda: press("z"), "Undid")
        assert row(run, "went out")["audio_path"] == first

        # A recording.
        tone = np.sin(np.arange(24_000) * 2 * np.pi * 500 / 48_000) / 4
        soundfile.write(tmp_path / "mine.flac", tone, 48_000)
        does(page, lambda: page.set_input_files("#fix [type=file]", tmp_path / "story.md"), "story.md")
        does(page, lambda: page.set_input_files("#fix [type=file]", tmp_path / "mine.flac"), "take 5")
        does(page, button(page, "Use take 5").click, "Chose take 5")

        # The spoken text and the pause; the speaker.
        fix(page, "boats came")
        misread = row(run, "boats came")["audio_path"]
        page.get_by_label("Spoken text").fill("The horses came home.")
        page.get_by_label("Pause after").fill("2")
        does(page, button(page, "Save").click, "Changed the spoken text and pause. Spoke 1 line.")
        fix(page, "shut the door")
        brisk = row(run, "shut the door")["duration_s"]
        page.get_by_label("Speaker").select_option(label="en_US-slow-medium")
        does(page, button(page, "Save").click, "Changed the speaker. Spoke 1 line.")
        assert row(run, "shut the door")["duration_s"] > 1.2 * brisk
        page.get_by_label("Speaker").select_option(label="Niamh")
        does(page, button(page, "Save").click, "Changed the speaker")
        assert row(run, "shut the door")["character"] == "Niamh"

        # A name, which displaces the recording until it is undone; the cast.
        page.click("text=Names")
        page.get_by_label("Say Niamh as").fill("Neev")
        with page.expect_response("**/try?") as trial:
            button(page, "Try the respelling of Niamh").click()
        assert trial.value.ok and not (tmp_path / "story.lexicon.txt").exists()
        does(page, button(page, "Save the respelling of Niamh").click, "Spoke 2 lines. 1 chosen take went")
        assert (tmp_path / "story.lexicon.txt").read_text() == "Niamh = Neev\n"
        page.click("#views >> text=Cast")
        page.get_by_label("The voice of Niamh", exact=True).select_option("en_US-slow-medium")
        does(page, button(page, "Save the voice of Niamh").click, "Gave Niamh the voice en_US-slow-medium")
        assert row(run, "Is it late")["voice"].lower() == "en_us-slow-medium"

    # After a restart, on a phone, with a key.
    phone = {"viewport": {"width": 390, "height": 780}, "has_touch": True}
    with studio(browser, run, "--api-key", KEY, **phone) as page:
        assert requests.get(f"{page.url}api/state", proxies={"http": ""}).status_code == 401
        page.fill("#key", KEY)
        page.keyboard.press("Enter")
        expect(page.locator(".line[aria-current]")).to_have_text("She shut the door.")
        expect(page.locator("#speed")).to_have_value("2")
        page.tap("#views >> text=Flags")
        expect(page.locator("#main li")).to_contain_text(f"The boats came home.{HOSTILE}")
        page.tap("text=History")
        does(page, button(page, "Undo: Respelt Niamh as Neev").tap, "Undid")
        assert row(run, "went out")["model"] == "file:mine.flac"

        with RunFolder.open(run).writing():
            expect(page.locator("#banners")).to_contain_text("read-only")
            does(page, page.locator("#undo").tap, "read-only")
            page.tap("#views >> text=Deliver")
            expect(button(page, "Build the book")).to_be_disabled()
        does(page, button(page, "Build the book").tap, "The book is built.")
        assert page.locator("#built td.good").all_inner_texts() == ["Pass"] * 3
        with page.expect_download() as download:
            page.tap("#download")
        download.value.save_as(book := tmp_path / "book.m4b")
        [times] = (run / "delivery").glob("*.timeline.parquet")
        cues = {cue["text"]: cue for cue in timeline(times)}
        boats, recording = cues["The boats came home."], cues["Then Niamh went out."]
        said, mended = listen(book, boats["start_s"], boats["end_s"]), row(run, "boats came")
        assert mended["spoken"] == "The horses came home."
        assert (
            likeness(said, listen(run / mended["audio_path"]))
            > 0.9
            > 0.5
            > likeness(said, listen(run / misread))
        )
        assert recording["start_s"] - boats["end_s"] == pytest.approx(2, abs=0.01)
        samples = listen(book, recording["start_s"], recording["end_s"])
        assert np.abs(np.fft.rfft(samples)).argmax() * 16_000 / len(samples) == pytest.approx(500, abs=3)

        page.tap("text=FLAC")
        does(page, button(page, "Build the book").tap, "The book is built.")
        with page.expect_download() as download:
            page.tap("#download")
        with zipfile.ZipFile(download.value.path()) as archive:
            assert archive.namelist() == ["01 The Harbour.flac", "02 The Garden.flac"]
            assert soundfile.info(io.BytesIO(archive.read("02 The Garden.flac"))).duration > 3
        assert page.evaluate("[main, document.documentElement].every((box) => box.scrollWidth <= 390)")
        page.tap("#open-search")
        page.fill("#query", f"0:{recording['start_s'] + 0.2:06.3f}")
        expect(page.locator("#hits button").first).to_contain_text("Then Niamh went out.")

    quire("plan", tmp_path / "story.md", "-o", tmp_path / "story.csv", "--update")
    before = RunFolder.open(run).read_results(["audio_path", "pause_after"])
    quire("run", tmp_path / "story.csv", "--out", run)
    assert RunFolder.open(run).read_results(["audio_path", "pause_after"]) == before
