import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from scripts.stand_in.process import Command
from tests.pipeline.run.helpers import quire

pytestmark = pytest.mark.slow


@pytest.fixture
def proxy(monkeypatch):
    """Refuses every request, and keeps its headers."""
    seen = []

    class Refuser(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers)
            self.send_error(403)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Refuser) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()


def test_the_users_headers_reach_the_job_server(proxy, monkeypatch):
    address, seen = proxy
    monkeypatch.setenv("RAY_JOB_HEADERS", json.dumps({"X-Team": "speech"}))
    # In a process of its own: one that has imported Ray can no longer start a private one.
    with Command("job", "status", "id", "--address", address) as command:
        assert command.wait() == 2 and "RAY_JOB_HEADERS" in command.output
        assert {headers["X-Team"] for headers in seen} == {"speech"}, command.output


@pytest.mark.parametrize("text", ["Key: secret", '["secret"]', '{"secret": 1}', '{"Key": "secret\\n"}'])
def test_bad_headers_are_refused_and_not_shown(proxy, monkeypatch, text):
    address, seen = proxy
    monkeypatch.setenv("RAY_JOB_HEADERS", text)
    output = quire("job", "status", "id", "--address", address, code=2)
    assert "must be a JSON object" in output and "secret" not in output and not seen
