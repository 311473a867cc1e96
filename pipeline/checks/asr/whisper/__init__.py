"""Whisper, in large batches and CUDA graphs."""

from pipeline.checks.asr.whisper.recogniser import Whisper

__all__ = ["Whisper"]
