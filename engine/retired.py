"""Functions of earlier releases that Quire no longer calls. `moved.py` keeps them where they were."""

from dataclasses import replace

from engine.errors import RequestError
from engine.languages import language_code, language_name
from engine.qwen3.family import FAMILY
from engine.request import Request
from engine.takes import next_seed


def qwen_language(value: str | None) -> str:
    """The name that Qwen3-TTS knows a language by, or `auto`."""
    codes = FAMILY.published[0].languages
    if language_code(value) not in (None, *codes):
        spoken = ", ".join(sorted(map(language_name, codes)))
        raise RequestError(f"Qwen3-TTS does not speak {value!r}. It speaks {spoken}.")
    return language_name(value)


def reseeded(request: Request) -> Request:
    return replace(request, seed=next_seed(request.seed))
