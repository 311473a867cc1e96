"""The page in Chromium, on the real Qwen3-TTS engine with a tiny checkpoint."""

import io
import re
import tomllib

import soundfile
from playwright.sync_api import expect

from tests.pipeline.run.helpers import MANIFESTS
from tests.pipeline.server.conftest import served


def order(route):
    """Random weights do not stop by themselves."""
    return route.request.post_data_json | {"min_seconds": 0.8, "max_seconds": 0.8}


def test_unlock_upload_hear_and_copy(browser, tiny_checkpoint, tmp_path):
    said = 'She said "<b>no</b>" \\ twice, and then she walked home along the river in the dark.'
    page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.route("**/speech", lambda route: route.continue_(post_data=order(route)))
    with served(
        "--model", tiny_checkpoint("Qwen3-TTS-12Hz-1.7B-Base"), "--device", "cpu", "--api-key", "k"
    ) as url:
        page.goto(url)
        page.fill("#key", "k")
        page.click("#unlock button")
        page.set_input_files("[name=audio_sample]", MANIFESTS / "martha.ogg")
        page.fill("#upload [name=name]", "Aunt Martha")
        page.fill("[name=transcript]", said)
        page.click("#upload button")
        page.locator("#entry", has_text="Aunt Martha").wait_for()
        assert "noise, not speech" in page.inner_text("#notice")

        page.click("#speak")
        page.wait_for_selector("#take")
        assert (
            re.fullmatch(r"\d+ ms", page.inner_text("#first-audio")) and page.inner_text("#length") == "0.8 s"
        )
        with page.expect_download() as download:
            page.click("#download")
        assert soundfile.info(io.BytesIO(download.value.path().read_bytes())).duration == 0.8

        page.click("#copy")
        entry = tomllib.loads(page.evaluate("navigator.clipboard.readText()"))
        assert entry == {"voices": {"Aunt Martha": {"clip": "martha.ogg", "transcript": said}}}

        page.screenshot(path=tmp_path / "page.png", full_page=True)
        page.fill("#language", "klingon")
        page.click("#speak")
        assert "klingon" in page.locator("#error:visible").inner_text()

        page.fill("#language", "")
        page.unroute("**/speech")
        page.route("**/speech", lambda route: route.continue_(post_data=order(route) | {"speed": 2}))
        page.click("#speak")
        page.wait_for_selector("#take")
        assert page.inner_text("#length") == "0.4 s"
    assert not errors


def test_on_a_phone_by_keyboard(browser, scripted):
    url, _ = scripted(api_key="a–b")
    page = browser.new_page(viewport={"width": 390, "height": 500})
    page.goto(url)
    expect(page.locator("#key")).to_be_focused()
    expect(page.locator("#error")).to_be_hidden()
    page.keyboard.type("a–c\n")
    expect(page.locator("#error")).to_contain_text("not this server's key")
    page.keyboard.type("a–b\n")
    expect(page.locator("#text")).to_be_focused()

    page.fill("#text", "hold")
    page.press("#speak", "Enter")
    page.press("#stop", "Enter")
    expect(page.locator("#speak")).to_be_focused()

    asked = []
    page.on("dialog", lambda dialog: asked.append(dialog.message) or dialog.accept())
    for name, answer in (("Ann", "#uploaded"), ("ann", "#uploaded"), ("?", "#error")):
        page.set_input_files("[name=audio_sample]", MANIFESTS / "martha.ogg")
        page.fill("#upload [name=name]", name)
        page.click("#upload button")
        expect(page.locator(answer)).to_contain_text(name if name != "?" else "1 to 64")
        expect(page.locator(answer)).to_be_in_viewport()
    assert len(asked) == 1 and "Replace the voice “Ann”" in asked[0]

    page.goto(scripted(model="piper")[0])
    expect(page.locator("#no-cloning")).to_contain_text("cannot clone")
    expect(page.locator("#no-cloning")).to_be_visible()
