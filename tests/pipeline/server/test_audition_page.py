"""The page in Chromium, on the real Qwen3-TTS engine with a tiny checkpoint."""

import io
import re
import tomllib

import soundfile

from tests.pipeline.run.helpers import MANIFESTS
from tests.pipeline.server.conftest import served


def test_unlock_upload_hear_and_copy(browser, tiny_checkpoint, tmp_path):
    said = 'She said "<b>no</b>" \\ twice, and then she walked home along the river in the dark.'
    page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    # Random weights do not stop by themselves.
    page.route(
        "**/speech",
        lambda route: route.continue_(
            post_data=route.request.post_data_json | {"min_seconds": 0.8, "max_seconds": 0.8}
        ),
    )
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
    assert not errors
