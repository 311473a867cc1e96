#!/usr/bin/env python3
"""Draws throughput against batch size, beside the peers, from reports of scripts/bench.py on one card."""

import sys
from pathlib import Path

import click

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.benchmark.report import Report, Result

OURS, OURS_ALONE = "Quire, manifest to WAV files", "Quire, the engine alone"
_CURVES = {
    "preset": OURS,
    "one-at-a-time": OURS,
    "sweep": OURS_ALONE,
    "qwen-tts": "qwen-tts",
    "faster-qwen3-tts": "faster-qwen3-tts",
}
# A run that differs in any other option is not on the same curve.
_FREE_OPTIONS = {"max_batch", "rows", "batches", "book", "device", "tiny"}


def curves(results: list[Result]) -> dict[str, list[tuple[float, float]]]:
    """Each engine's (batch, audio-s/s). Ours is at its mean batch, ramp and tail included."""
    found: dict[str, list[tuple[float, float]]] = {}
    for result in results:
        options = {name for name, value in result["options"].items() if (name, value) != ("accel", "graph")}
        if result["case"] in _CURVES and "error" not in result and options <= _FREE_OPTIONS:
            label = _CURVES[result["case"]] + " (projected)" * ("projected" in result)
            found.setdefault(label, []).extend(
                (point.get("mean_batch") or point["batch"], point["audio_s_per_s"])
                for point in result.get("points", [result])
            )
    return {label: sorted(points) for label, points in found.items()}


@click.command(help=__doc__)
@click.argument("reports", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--out", required=True, type=click.Path(path_type=Path), help="An .svg or .png file.")
@click.option(
    "--card", default="", metavar="NAME", help="Part of a card's name, if the reports hold several."
)
def main(reports: tuple[Path, ...], out: Path, card: str) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    try:
        results = [result for result in Report.read(*reports).results if card in (result["card"] or "CPU")]
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    cards = {result["card"] or "CPU" for result in results}
    if len(cards) > 1:
        raise click.UsageError(f"Choose one with --card: {', '.join(sorted(cards))}.")
    if not (lines := curves(results)):
        raise click.UsageError(f"The reports hold none of the cases {', '.join(_CURVES)}.")

    figure = Figure(figsize=(7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    for label, points in lines.items():
        if label == OURS:
            style = {"linestyle": "", "marker": "*", "markersize": 13, "zorder": 3}
        else:
            style = {"linestyle": "--" if "projected" in label else "-", "marker": "o"}
        (line,) = axes.loglog(*zip(*points, strict=True), label=label, **style)
        batch, best = max(points, key=lambda point: point[1])
        text = f"{best:,.0f}" if best >= 10 else f"{best:.1f}"
        axes.annotate(
            text, (batch, best), (0, 9), color=line.get_color(), textcoords="offset points", ha="center"
        )
    axes.set(xlabel="Rows in the batch (mean)", ylabel="Seconds of audio per second")
    axes.set_title(f"Qwen3-TTS 1.7B, preset voice, random weights, {cards.pop()}")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,g}")
    axes.margins(y=0.12)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        figure.savefig(out, dpi=150, metadata={"Date": None})


if __name__ == "__main__":
    main()
