"""Limits, access and slots."""

import contextlib
import json
from http.client import HTTPConnection

import pytest
import requests

from tests.pipeline.run.helpers import MANIFESTS, quire
from tests.scripted import eventually

CLIP = (MANIFESTS / "martha.ogg").read_bytes()


def speak(url, text="Hello.", headers=None, **fields):
    return requests.post(
        f"{url}/v1/audio/speech", json={"input": text, "response_format": "pcm", **fields}, headers=headers
    )


def upload(url, name, clip=CLIP):
    return requests.post(f"{url}/v1/audio/voices", data={"name": name}, files={"audio_sample": clip})


def open_stream(url, text):
    connection = HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", "/v1/audio/speech", json.dumps({"input": text, "response_format": "pcm"}))
    return contextlib.closing(connection)


def health(url):
    return requests.get(f"{url}/health").json()


def test_requests_share_the_batch_the_queue_has_a_limit_and_leaving_frees_a_slot(scripted):
    url, engine = scripted(queue=1)
    with open_stream(url, "hold"), open_stream(url, "hold"), open_stream(url, "hold"):
        eventually(lambda: (health(url)["running"], health(url)["waiting"]) == (2, 1))
        refusal = speak(url)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    eventually(lambda: engine.pending == health(url)["waiting"] == 0)
    assert speak(url).content and health(url)["mode"] == "scripted"
    metrics = requests.get(f"{url}/metrics").text
    assert all(
        f'outcome="{name}"}} {count}' in metrics for name, count in {"left": 3, "refused": 1, "ok": 1}.items()
    )


@pytest.mark.parametrize(
    ("fields", "status", "phrase"),
    [
        ({"text": ""}, 400, "missing or empty"),
        ({"text": "word " * 20_000}, 400, "characters"),
        ({"text": "word " * 40_000}, 413, "too large"),
        ({"text": "\ud800"}, 400, "surrogate"),
        ({"response_format": "wma"}, 400, "must be one of"),
        ({"seed": "1"}, 400, "whole number"),
        ({"voice": str(MANIFESTS / "martha.ogg")}, 400, "voice"),
        ({"ref_audio": str(MANIFESTS / "martha.ogg")}, 400, "Upload the clip"),
    ],
)
def test_a_bad_request_never_reaches_the_engine(scripted, fields, status, phrase):
    url, engine = scripted()
    answer = speak(url, **fields)
    assert (answer.status_code, engine.added) == (status, []) and phrase in answer.json()["error"]["message"]


def test_a_failure_is_never_passed_off_as_whole_audio(scripted):
    url, _ = scripted()
    assert speak(url, "fail").status_code == 500
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        speak(url, "runaway", seed=0)
    assert '"type": "error"' in speak(url, "runaway", seed=0, stream_format="sse").text
    assert speak(url, "runaway", seed=0, stream=False).headers["X-Seed"] != "0"


def test_an_uploaded_voice_speaks_until_it_is_deleted(scripted):
    url, engine = scripted(upload_bytes=2 * len(CLIP))
    assert [upload(url, "ann", clip).status_code for clip in (b"not audio", 3 * CLIP, CLIP)] == [
        400,
        413,
        201,
    ]
    assert "ann" in [voice["id"] for voice in requests.get(f"{url}/v1/audio/voices").json()["data"]]
    assert speak(url, voice="ann").ok and engine.added[-1].voice.clip is not None
    assert requests.delete(f"{url}/v1/audio/voices/ann").ok and not speak(url, voice="ann").ok


def test_a_key_guards_all_but_the_page_and_health(scripted):
    url, _ = scripted(api_key="secret")
    assert [requests.get(f"{url}/{path}").status_code for path in ("", "health", "metrics", "v1/models")] == [
        200,
        200,
        401,
        401,
    ]
    assert [
        speak(url, headers={"Authorization": f"Bearer {key}"}).status_code for key in ("wrong", "secret")
    ] == [401, 200]


def test_without_a_key_it_serves_only_this_machine(scripted, monkeypatch):
    url, _ = scripted()
    assert [speak(url, headers={name: "site.example"}).status_code for name in ("Host", "Origin")] == [
        403,
        403,
    ]
    monkeypatch.delenv("QUIRE_API_KEY", raising=False)
    monkeypatch.setattr("pipeline.cli.serve._bind", lambda *_: pytest.fail("It would have listened."))
    assert "needs an API key" in quire("serve", "--host", "0.0.0.0", code=2)
