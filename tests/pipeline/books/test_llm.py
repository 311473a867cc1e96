"""`--llm`, against a server on loopback that answers as each test tells it to."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pipeline.books.characters import endpoint
from tests.pipeline.books.test_characters import Project

FRENCH = """# Chapitre 1

Le bateau était en retard, et Jeanne attendait sur le quai avec son frère Pierre depuis le matin.

— Nous allons manquer la foire, dit Jeanne.

— Nous ne manquerons rien du tout.

— Tu dis toujours la même chose.

— Et j'ai toujours raison.
"""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, {"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append(body | {"path": self.path, "key": self.headers["Authorization"]})
        reply = self.server.replies[min(len(self.server.asked), len(self.server.replies)) - 1]
        if isinstance(reply, int):
            self._send(reply, {"error": "no"})
        else:
            self._send(200, {"choices": [{"message": {"content": reply}}]})

    def _send(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(endpoint, "_WAITS", (0,))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.models, server.url = [], ["tiny"], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def french(tmp_path):
    project = Project(tmp_path)
    project.book.write_text(FRENCH)
    return project


def ask(project, server, *replies, code=0):
    server.replies = replies
    return project.plan("--characters", "--model", "qwen3", "--llm", server.url, code=code)


def answer(*entries):
    return json.dumps({"speakers": [{"line": line} | entry for line, entry in enumerate(entries, 1)]})


def test_another_language_is_settled_by_the_model_and_the_reply_is_cached(french, server, monkeypatch):
    assert "only in English" in french.plan("--characters", "--model", "qwen3")
    texts = [row["text"] for row in french.rows()]
    monkeypatch.setenv("QUIRE_LLM_KEY", "secret")
    jeanne, pierre = {"name": "Jeanne", "gender": "female"}, {"name": "Pierre", "gender": "male"}
    reply = answer(jeanne | {"text": "Other words"}, pierre, {"name": "jeanne"}, pierre | {"sure": False})
    ask(french, server, 503, "I cannot say.", f"<think>{{}}</think>Here:\n```json\n{reply}\n```")
    speech = [(row["character"], row["character_guess"]) for row in french.rows() if row["voice"]]
    assert speech == [("Jeanne", ""), ("Pierre", ""), ("Jeanne", ""), ("", "Pierre")]
    assert [row["text"] for row in french.rows()] == texts and french.voice_of()["Jeanne"] == "serena"
    last = server.asked[-1]
    assert (last["path"], last["model"], last["key"]) == ("/v1/chat/completions", "tiny", "Bearer secret")
    french.plan("--update", "--replan")
    assert len(server.asked) == 3 and french.row("manquerons")["character"] == "Pierre"


def test_in_english_only_the_doubtful_lines_are_asked_about(tmp_path, server):
    project = Project(tmp_path)
    project.book.write_text(project.book.read_text() + "\n# Chapter 3\n\n“Who is there at the door?”\n")
    project.plan("--characters", "--model", "qwen3")
    before = {row["text"]: row["character"] for row in project.rows() if row["voice"]}
    server.replies = [answer(*[{"name": "Mrs Crane"}] * 9)]
    project.plan("--update", "--llm", server.url)
    asked = [re.findall(r"\[\d+\] (“.*?”)", body["messages"][1]["content"]) for body in server.asked]
    assert sum(asked, []) == [text for text, name in before.items() if not name] != []  # noqa: RUF017
    after = {row["text"]: row["character"] for row in project.rows() if row["voice"]}
    assert after == {text: name or "Mrs. Crane" for text, name in before.items()}


@pytest.mark.parametrize(
    "entry", [{"name": "Napoléon"}, {"name": "Jean"}, {"name": "=Pierre"}, {"name": ["Pierre"]}, {"line": 9}]
)
def test_an_answer_that_the_book_does_not_bear_out_is_dropped(french, server, entry):
    printed = ask(french, server, answer({"name": "Jeanne"}, {"name": "Pierre"} | entry, {"name": None}))
    assert {row["character"] for row in french.rows()} == {"", "Jeanne"}
    assert "no valid answer for 2 quotation(s)" in printed


@pytest.mark.parametrize(
    ("reply", "message"), [(401, "QUIRE_LLM_KEY"), (503, "HTTP 503"), ('{"speakers": 3}', "no valid reply")]
)
def test_a_server_that_fails_is_named_and_no_plan_is_written(french, server, reply, message):
    printed = ask(french, server, reply, code=2)
    assert message in printed and server.url in printed and not french.file.exists()


def test_what_is_unclear_is_refused_before_any_text_is_sent(french, server):
    server.models = ["one", "two"]
    assert "--llm-model" in ask(french, server, code=2)
    assert "needs --characters" in french.plan("--llm", server.url, code=2)
    with_password = server.url.replace("//", "//me:secret@")
    assert "secret" not in french.plan("--characters", "--llm", with_password, code=2)
    assert not server.asked
