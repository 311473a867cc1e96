import asyncio
import contextlib
import re
import socket
import threading

import pytest

from engine.stepper import Stepper
from pipeline.manifest import Voices
from scripts.stand_in.process import Command
from tests.scripted import ScriptedEngine


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")


@contextlib.contextmanager
def served(*flags):
    """The real command; gives its URL."""
    with Command("serve", "--port", 0, *flags) as command:
        assert command.wait_for(lambda: "Serving" in command.output), command.output
        yield re.search(r"http://\S+", command.output)[0]
        command.process.terminate()
        assert command.wait() == 0, command.output


@pytest.fixture
def scripted():
    """Starts a server in this process around a scripted engine, and gives both URL and engine."""
    from pipeline.server.app import Server
    from pipeline.server.refusals import Limits
    from pipeline.server.voices import VoiceStore

    with contextlib.ExitStack() as stack:

        def start(api_key=None, model="qwen3-1.7b-base", **limits):
            engine, ready = ScriptedEngine(model), threading.Event()
            stepper, listener = Stepper(lambda: engine), socket.create_server(("127.0.0.1", 0))

            async def run():
                server = Server(
                    stepper,
                    VoiceStore(engine.info, Voices(), max_uploads=2),
                    Limits(**limits),
                    api_key=api_key,
                )
                await server.run(listener, asyncio.Event(), ready.set)

            thread = threading.Thread(target=asyncio.run, args=[run()])
            thread.start()
            stack.callback(thread.join)
            stack.callback(stepper.close)
            assert ready.wait(60)
            return f"http://127.0.0.1:{listener.getsockname()[1]}", engine

        yield start
