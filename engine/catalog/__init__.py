"""Which models there are, what each can speak, and where its files are. Needs no torch."""

from engine.catalog.choice import ModelSet, default_model, describe, model_set
from engine.catalog.files import download, is_downloaded, pin
from engine.catalog.registry import ALIASES, codec_of, families, family_named
from engine.info import ModelInfo

Lineup, lineup = ModelSet, model_set

__all__ = ["ALIASES", "ModelInfo", "ModelSet", "default_model", "describe", "download", "model_set", "pin"]
__all__ += ["Lineup", "codec_of", "families", "family_named", "is_downloaded", "lineup"]
