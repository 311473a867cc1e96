"""What `fetch` brings is found offline. The hub is a small server here, and its client the real one."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from engine import ModelError
from engine.catalog import download, model_set, pin
from tests.pipeline.run.helpers import quire

OLD, NEW = "a" * 40, "b" * 40
CONFIG = {"language": {"code": "de_DE"}, "audio": {"sample_rate": 22_050}}
LISTED, UNLISTED = "en_US-john-medium", "de_DE-thorsten-medium"


class Files(BaseHTTPRequestHandler):
    def do_HEAD(self):
        revision = self.path.split("/")[4]
        commit = self.server.main if revision == "main" else revision
        body = json.dumps(CONFIG | {"commit": commit}).encode()
        self.send_response(200)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(body + self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Files) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        server.main = NEW
        server.leave = lambda: monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def commit_of(name, revision=None):
    pinned = pin(model_set(name, revision).members[0])
    assert json.loads(download(pinned).read_text())["commit"] == pinned.revision
    return pinned.revision


@pytest.mark.parametrize("name", [LISTED, UNLISTED])
def test_a_fetched_commit_is_found_offline(hub, name):
    quire("fetch", name, "--revision", OLD)
    model_set(name)  # Describing may bring the newest config, but no weights.
    hub.leave()
    assert commit_of(name) == commit_of(name, OLD) == OLD
    with pytest.raises(ModelError, match="not in the cache"):
        commit_of(name, "c" * 40)


def test_one_voices_update_strands_no_other(hub):
    hub.main = OLD
    quire("fetch", LISTED, UNLISTED, "piper")
    hub.main = NEW
    quire("fetch", "piper")
    hub.leave()
    assert [commit_of(name) for name in (LISTED, UNLISTED, "piper")] == [OLD, OLD, NEW]
    assert commit_of("piper", OLD) == OLD


def test_a_revision_is_of_one_checkpoint():
    assert "belongs to one checkpoint" in quire("fetch", "qwen3", "--revision", OLD, code=2)
