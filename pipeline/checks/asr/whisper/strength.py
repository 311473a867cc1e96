"""The languages in which each size of Whisper is good enough to reject a take."""

from __future__ import annotations

_ANY_SIZE = "en"
# Measured on real takes with scripts/evaluate_checks.py.
_SMALL = "ar de es fr id it ja ko nl pl pt ru tr vi zh"
# Under 15% of words wrong on FLEURS, by OpenAI's chart for large-v3. Serbian has two scripts, so it is out.
_LARGE = "bg bs ca cs da el fi gl hr hu mk ms no ro sk sv tl uk"
_FROM_WIDTH = {0: _ANY_SIZE, 768: _SMALL, 1280: _LARGE}


def strong_languages(width: int) -> frozenset[str]:
    """`width` is the model's `d_model`."""
    return frozenset(code for least, codes in _FROM_WIDTH.items() if width >= least for code in codes.split())
