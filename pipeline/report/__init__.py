"""One HTML page about a run, which needs no network and no other file."""

from pipeline.report.page import render

__all__ = ["render"]
