"""The makers' packages and other peers, kept apart from the project's own environment.

Each lives in a folder that a subprocess puts first on its path. It brings the versions that it pins, and
shares this environment's torch.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]

# Installed without their dependencies: these lists are all that generation imports.
PACKAGES = {
    "qwen": (
        "qwen-tts==0.1.1 transformers==4.57.3 huggingface-hub==0.36.0 tokenizers==0.22.1 requests urllib3 "
        "charset-normalizer einops librosa==0.11.0 audioread cloudpickle decorator joblib "
        "lazy-loader msgpack platformdirs pooch scipy"
    ),
    "omnivoice": "omnivoice==0.2.1 accelerate psutil pydub torchaudio==2.11.0",
    "qwen-peers": (
        "qwen-tts-hf==0.1.1.post1 faster-qwen3-tts==0.5.4 transformers==5.17.0 huggingface-hub==1.33.0 "
        "httpx httpcore einops accelerate"
    ),
}
FOR_TESTS = ("qwen", "omnivoice")


def folder(name: str) -> Path:
    return Path(os.environ.get("QUIRE_ORACLES", PROJECT / ".venv-oracles")) / name


def _stamp(name: str) -> str:
    return f"{sys.implementation.cache_tag} {PACKAGES[name]}\n"


def installed(name: str) -> bool:
    stamp = folder(name) / "INSTALLED"
    return stamp.exists() and stamp.read_text() == _stamp(name)


def install(name: str) -> None:
    if installed(name):
        return
    shutil.rmtree(folder(name), ignore_errors=True)
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--disable-pip-version-check"]
    else:
        pip = ["uv", "pip", "install", "--python", sys.executable]
    subprocess.run([*pip, "-q", "--no-deps", "--target", folder(name), *PACKAGES[name].split()], check=True)
    (folder(name) / "INSTALLED").write_text(_stamp(name))


def environment(name: str | None) -> dict[str, str]:
    """For a subprocess that imports the package: from its folder, or else from wherever Python finds it."""
    path = [str(folder(name))] if name and installed(name) else []
    path += [str(PROJECT), *filter(None, [os.environ.get("PYTHONPATH")])]
    return os.environ | {"PYTHONPATH": os.pathsep.join(path)} | ({"HF_HUB_OFFLINE": "1"} if name else {})
