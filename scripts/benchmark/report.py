"""The benchmark's JSON: the latest result of each case on each card, and the ratios between them."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT = 1

Result = dict[str, Any]

_RATIOS = (
    ("preset", "qwen-tts"),
    ("one-at-a-time", "faster-qwen3-tts"),
    ("torch-graph", "preset"),
    ("portable", "preset"),
    ("fp8", "preset"),
    ("reproducible", "preset"),
    ("checked-multilingual", "preset"),
    ("4-cores", "preset"),
    ("checked", "preset"),
    ("checked", "unchecked"),
    ("labelled", "checked"),
    ("scored", "checked"),
    ("omnivoice", "omnivoice-makers"),
    ("omnivoice", "omnivoice-torch"),
)


@dataclass
class Report:
    results: list[Result] = field(default_factory=list)

    @classmethod
    def read(cls, *paths: Path) -> Report:
        """Where several files hold a case, the newest result counts."""
        results = []
        for path in paths:
            try:
                content = json.loads(path.read_bytes())
                if content["format"] != FORMAT:
                    raise ValueError(f"its format is {content['format']}, not {FORMAT}")
                results += [(result["date"], result) for result in content["cases"]]
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{path} is not a report of scripts/bench.py ({error}).") from error
        report = cls()
        for _, result in sorted(results, key=lambda dated: dated[0]):
            report.add(result)
        return report

    def add(self, result: Result) -> None:
        """Replaces the same measurement's earlier result, even with a failure: that figure is stale."""
        for index, earlier in enumerate(self.results):
            if all(earlier[key] == result[key] for key in ("card", "case", "options")):
                self.results[index] = result
                return
        self.results.append(result)

    def text(self) -> str:
        content = {
            "format": FORMAT,
            "weights": "random, with the end of each row forced",
            "ratios": self._ratios(),
            "cases": self.results,
        }
        return json.dumps(_rounded(content), indent=1) + "\n"

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(self.text())
        partial.replace(path)

    def _ratios(self) -> list[Result]:
        measured = [result for result in self.results if "error" not in result]
        return [
            {
                "card": above["card"],
                "of": above["label"],
                "to": below["label"],
                "ratio": above["audio_s_per_s"] / below["audio_s_per_s"],
                "same_run": above["date"] == below["date"],
                "projected": "projected" in below,
            }
            for above in measured
            for below in measured
            if (above["case"], below["case"]) in _RATIOS and _model(above) == _model(below)
        ]


def _model(result: Result) -> tuple[Any, ...]:
    return result["card"], result["options"].get("size"), result["options"].get("tiny")


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, 3) if isinstance(value, float) else value
