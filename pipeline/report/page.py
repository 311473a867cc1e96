"""Fills in the page's template."""

from __future__ import annotations

import base64
import hashlib
import logging
import math
import shlex
from collections.abc import Sequence
from datetime import UTC, datetime

import jinja2
import numpy as np
from numpy.typing import NDArray

from pipeline.books.plans.inputs import stale_inputs
from pipeline.checks.run_language import guesses_of
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.outputs import Output
from pipeline.report.figures import MAX_REASONS, gather
from pipeline.report.listening import listenings
from pipeline.report.workers import work
from pipeline.store import RunFolder

log = logging.getLogger(__name__)

_BINS = 40
_PAUSE_OTHERS = "for (const other of document.querySelectorAll(`audio`)) if (other !== this) other.pause()"
"""The page's only script. Its policy allows it by its hash, and no other."""
_ROWS_FOR_LANGUAGE = 2000


def write_report(folder: RunFolder, file: Location, *, worst: int = 25) -> None:
    try:
        with Output(file, looks_ours=_looks_like_a_report(file)).replacing():
            file.write_bytes(render(folder, worst=worst).encode())
    except OSError as error:
        raise Refusal(f"Cannot write {file.url}: {error}. Name another file with -o.") from error
    for sentence in stale_inputs(folder):
        log.warning("Out of date: %s", sentence)


def _looks_like_a_report(file: Location) -> bool:
    if not file.info().is_file:
        return False
    with file.open() as stream:
        return " · Quire</title>".encode() in stream.read(min(4096, stream.size()))


def render(folder: RunFolder, *, worst: int = 25) -> str:
    """`worst` takes each of the doubtful, the failed and the accepted rows are put in the page."""
    figures, throughput = gather(folder, worst=worst), work(folder.throughput())
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pipeline.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        count="{:,}".format,
        figure=_figure,
        span=_span,
        outline=_outline,
        histogram=_histogram,
        percentiles=lambda values: np.percentile(values, [5, 50, 95]).tolist(),
        shell=shlex.quote,
    )
    _, guesses = guesses_of(folder, sample=_ROWS_FOR_LANGUAGE)
    kinds = figures.failed_rows + figures.failed_takes
    return templates.get_template("page.html").render(
        folder=folder,
        on_play=_PAUSE_OTHERS,
        on_play_hash=base64.b64encode(hashlib.sha256(_PAUSE_OTHERS.encode()).digest()).decode(),
        skips=figures.skips.most_common(MAX_REASONS),
        stale=stale_inputs(folder),
        made_at=datetime.now(UTC),
        figures=figures,
        work=throughput,
        kinds=[kind for kind, _ in kinds.most_common()],
        takes={status: listenings(folder, rows, guesses) for status, rows in figures.worst.items()},
        top_speed=_axis_end([worker.speeds for worker in throughput.workers], 100),
        top_seconds=_axis_end([voice.seconds for voice in figures.voices], 99.5),
        top_rate=_axis_end([voice.rates for voice in figures.voices], 99.5),
    )


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 or not value else f"{value:.2g}"


def _span(seconds: float) -> str:
    if seconds >= 3600:
        return f"{_figure(seconds / 3600)} h"
    return f"{_figure(seconds / 60)} min" if seconds >= 60 else f"{_figure(seconds)} s"


def _axis_end(series: Sequence[NDArray[np.floating]], percentile: float) -> float:
    """A round number that all the series' charts end at, so that they can be compared."""
    highest = max([1e-3, *(float(np.percentile(values, percentile)) for values in series)])
    step = 10 ** math.floor(math.log10(highest)) / 2
    return math.ceil(highest * 1.02 / step) * step


def _histogram(values: NDArray[np.floating], end: float) -> NDArray[np.int64]:
    return np.histogram(np.minimum(values, end), _BINS, (0, end))[0]


def _outline(heights: NDArray[np.number], top: float | None = None) -> str:
    """An SVG path of steps, in a box of 100 by 100."""
    levels = 100 - 100 * heights / (top or heights.max() or 1)
    steps = (f"V{level:.1f}H{100 * place / len(levels):.2f}" for place, level in enumerate(levels, 1))
    return f"M0 100{''.join(steps)}V100"
