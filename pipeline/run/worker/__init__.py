"""The process that owns one device: it speaks rows, checks the takes and writes their files."""

from pipeline.run.worker.loop import Worker

__all__ = ["Worker"]
