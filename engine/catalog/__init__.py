"""Which models there are, what each can speak, and where its files are. Needs no torch."""

from engine.catalog.choice import Lineup, default_model, describe, lineup
from engine.catalog.files import download, pin
from engine.catalog.info import ModelInfo
from engine.catalog.published import ALIASES

__all__ = ["ALIASES", "Lineup", "ModelInfo", "default_model", "describe", "download", "lineup", "pin"]
