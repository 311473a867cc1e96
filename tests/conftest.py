"""Fixtures for every test. Nothing heavy is imported until a test asks for it."""

import functools
import os
import shutil
from pathlib import Path

import pytest

from engine.cards import count_cards
from scripts import checkpoints

SHARED = Path(__file__).resolve().parents[2] / "shared"
# These go first, so that none is left to run alone at the end.
LONGEST = {"test_compile_kernels.py", "test_cluster.py", "test_process_faults.py", "test_parity.py"}

# On a shared machine, Ray's monitor kills workers for their neighbours' memory.
os.environ["RAY_memory_monitor_refresh_ms"] = "0"  # noqa: SIM112

# Triton reads this when it is first imported, which torch may do at any time.
if not count_cards():
    os.environ.setdefault("TRITON_INTERPRET", "1")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs an NVIDIA card")
    if item.get_closest_marker("long") and not os.environ.get("QUIRE_TEST_LONG"):
        pytest.skip("long: set QUIRE_TEST_LONG=1")


@pytest.fixture(scope="session")
def tiny_checkpoint(tmp_path_factory):
    """`tiny_checkpoint("Qwen3-TTS-12Hz-1.7B-Base")` is a folder that tests share: change only a copy."""
    return functools.partial(checkpoints.cached, root=tmp_path_factory.mktemp("checkpoints"), tiny=True)


@pytest.fixture(scope="session")
def shared():
    """Public books, voices and model layouts, which are kept beside the checkout."""
    if not (SHARED / "inputs").is_dir():
        pytest.skip("needs the public test files in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def piper():
    """The default Piper voice's name, once it is in the cache."""
    from huggingface_hub import try_to_load_from_cache

    name = "en_US-ljspeech-medium"
    if not try_to_load_from_cache("rhasspy/piper-voices", f"en/en_US/ljspeech/medium/{name}.onnx"):
        pytest.skip("needs `pipeline fetch piper`, which scripts/test runs")
    return name


@pytest.fixture(scope="session")
def kokoro(shared, tmp_path_factory):
    """A folder with Kokoro's weights from the hub, and five of its voices."""
    from huggingface_hub import snapshot_download

    files = ["*.json", "onnx/model.onnx"]
    hub = Path(snapshot_download("onnx-community/Kokoro-82M-v1.0-ONNX", allow_patterns=files))
    folder = tmp_path_factory.mktemp("kokoro")
    for name in ("config.json", "tokenizer.json", "onnx"):
        (folder / name).symlink_to(hub / name)
    (folder / "voices").symlink_to(shared / "inputs/kokoro-voices")
    return folder


@pytest.fixture(scope="session")
def transcribe():
    """Whisper, straight from transformers, on float samples at 16 kHz."""
    from transformers import AutoModelForSpeechSeq2Seq, AutoProcessor

    name = "openai/whisper-tiny.en"
    processor, model = AutoProcessor.from_pretrained(name), AutoModelForSpeechSeq2Seq.from_pretrained(name)

    def transcribe(samples):
        features = processor(samples, sampling_rate=16_000, return_tensors="pt").input_features
        return processor.batch_decode(model.generate(features), skip_special_tokens=True)[0]

    return transcribe


@pytest.fixture
def s3(monkeypatch):
    from scripts.stand_in.s3_server import S3Server

    with S3Server(monkeypatch.setenv) as server:
        yield server


@pytest.fixture
def isolated(tmp_path):
    """Runs a module, which must end well, in a network that has only loopback."""
    from scripts.stand_in import loopback

    if not loopback.is_possible():
        pytest.skip("needs the right to make a network namespace")

    def run(module, *arguments):
        done = loopback.run(module, *arguments, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-8000:]

    return run


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        )
