"""A language model behind OpenAI's chat API, and the cache of its replies."""

from __future__ import annotations

import hashlib
import http.client
import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pipeline.errors import Refusal
from pipeline.files import locate

KEY_VARIABLE = "QUIRE_LLM_KEY"
_TIMEOUT, _MOST_BYTES = 600, 1 << 22
_WAITS = (2, 10, 30)
"""Seconds before each further try, while the server says that it is busy."""
_BUSY = (429, 502, 503, 504)

Answer = TypeVar("Answer")


class Endpoint:
    def __init__(self, url: str, model: str | None) -> None:
        self.url = url.rstrip("/").removesuffix("/chat/completions")
        self.url += "" if urlsplit(self.url).path else "/v1"
        self._model, self._identity = model, model or self.url
        self._cache = locate(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "quire", "llm"))

    def ask(self, task: str, question: str, read: Callable[[str], Answer | None]) -> Answer | None:
        """What `read` makes of the reply. One that it rejects is asked for once more, and is not kept."""
        file = self._cache / hashlib.sha256(json.dumps([self._identity, task, question]).encode()).hexdigest()
        if file.exists() and (answer := read(file.read_bytes().decode(errors="replace"))) is not None:
            return answer
        messages = [{"role": "system", "content": task}, {"role": "user", "content": question}]
        for temperature in (0, 0.7):
            reply = self._complete({"messages": messages, "temperature": temperature})
            if (answer := read(reply)) is not None:
                try:
                    file.write_bytes(reply.encode(errors="replace"))
                except OSError as error:
                    raise Refusal(
                        f"Cannot keep replies in {self._cache}: {error}. Set XDG_CACHE_HOME."
                    ) from error
                return answer
        return None

    def _complete(self, body: dict[str, Any]) -> str:
        try:
            self._model = self._model or self._only_model()
            reply = self._call("chat/completions", body | {"model": self._model})
            return str(reply["choices"][0]["message"]["content"] or "")
        except (LookupError, TypeError, ValueError, RecursionError) as error:
            raise Refusal(f"{self.url} does not answer as OpenAI's chat API does ({error!r}).") from error

    def _only_model(self) -> str:
        names = [str(model["id"]) for model in self._call("models")["data"]]
        if len(names) != 1:
            raise Refusal(f"{self.url} has {len(names)} models. Name one with --llm-model: {names[:20]}.")
        return names[0]

    def _call(self, route: str, body: dict[str, Any] | None = None) -> Any:
        url, data = f"{self.url}/{route}", body and json.dumps(body).encode()
        request = urllib.request.Request(url, data or None, {"Content-Type": "application/json"})
        if key := os.environ.get(KEY_VARIABLE, "").strip():
            if not (key.isascii() and key.isprintable()):
                raise Refusal(f"{KEY_VARIABLE} has characters that no key has.")
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        waits = list(_WAITS)
        while True:
            try:
                with urllib.request.urlopen(request, timeout=_TIMEOUT) as response:
                    return json.loads(response.read(_MOST_BYTES))
            except urllib.error.HTTPError as error:
                with error:
                    said = error.read(300).decode(errors="replace")
                if error.code not in _BUSY or not waits:
                    hint = f" Put its key in {KEY_VARIABLE}." * (error.code in (401, 403))
                    raise Refusal(f"{url} answered HTTP {error.code}: {said!r}.{hint}") from error
                time.sleep(waits.pop(0))
            except (OSError, http.client.HTTPException) as error:
                raise Refusal(f"Cannot reach {url}: {error}. The replies so far are kept.") from error
