"""Piper voices on the CPU, through their makers' package, piper-tts (GPL-3.0-or-later)."""

import pkgutil


def __getattr__(name: str) -> object:
    """An alias, which imports piper-tts only when it is used."""
    if name != "PiperEngine":
        raise AttributeError(name)
    return pkgutil.resolve_name("engine.piper.engine:PiperEngine")
