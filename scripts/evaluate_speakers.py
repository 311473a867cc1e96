"""Prints how many quotations `plan --characters` attributes, and how many of those rightly.

    python -m scripts.evaluate_speakers CORPUS [--held-out]

CORPUS is the `data` folder of the Project Dialogism Novel Corpus (Vishnubhotla, Hammond and Hirst, 2022;
github.com/Priya22/project-dialogism-novel-corpus), or a folder of NAME.txt and NAME.json files made from it.
Quire is given the text alone. A character stands for the person under whom the corpus lists their name, or
failing that the next of their names. That is settled before any quotation's label is looked at.
"""

from __future__ import annotations

import ast
import csv
import json
import re
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import pyarrow as pa

from pipeline.books.characters.records import Character
from pipeline.books.options import PlanOptions
from pipeline.books.plan import plan_book

HELD_OUT = (
    *("APassageToIndia", "AnneOfGreenGables", "Emma", "HowardsEnd", "NightAndDay", "OliverTwist"),
    *("SenseAndSensibility", "TheGambler", "TheManWhoWasThursday", "ThePictureOfDorianGray"),
    *("TheSunAlsoRises", "WinnieThePooh"),
)
"""No rule or weight may be set by looking at these."""


class Quotation(NamedTuple):
    speaker: str
    is_explicit: bool
    spans: list[list[int]]


class Novel(NamedTuple):
    name: str
    text: Path
    aliases: dict[str, list[str]]
    quotations: list[Quotation]


def novels(corpus: Path) -> Iterator[Novel]:
    for labels in sorted(corpus.glob("*.json")):
        known = json.loads(labels.read_text())
        aliases = {name: person["aliases"] for name, person in known["characters"].items()}
        found = [
            Quotation(q["speaker"], q["kind"].lower() == "explicit", q["spans"]) for q in known["quotations"]
        ]
        yield Novel(labels.stem, labels.with_suffix(".txt"), aliases, found)
    for labels in sorted(corpus.glob("*/quotation_info.csv")):
        with labels.open() as quotations, labels.with_name("character_info.csv").open() as people:
            aliases = {
                row["Main Name"]: [*ast.literal_eval(row["Aliases"])] for row in csv.DictReader(people)
            }
            found = [
                Quotation(row["speaker"], row["quoteType"] == "Explicit", json.loads(row["quoteByteSpans"]))
                for row in csv.DictReader(quotations)
            ]
        yield Novel(labels.parent.name, labels.with_name("novel_text.txt"), aliases, found)


def plain(name: str) -> str:
    return " ".join(re.findall(r"\w+", name.casefold())).removeprefix("the ")


def answers(novel: Novel, table: pa.Table) -> list[str | None]:
    """For each quotation, the `character` of the rows that hold most of it."""
    rows = sorted(table.select(["source_start", "source_end", "character"]).to_pylist(), key=_start)
    starts, found = list(map(_start, rows)), []
    for quotation in novel.quotations:
        shares = Counter[str | None]({None: 0})
        for start, end in quotation.spans:
            for row in rows[max(0, bisect_right(starts, start) - 1) : bisect_right(starts, end)]:
                shares[row["character"]] += max(0, min(end, row["source_end"]) - max(start, _start(row)))
        found.append(shares.most_common(1)[0][0])
    return found


def _start(row: dict[str, int]) -> int:
    return row["source_start"]


def score(novel: Novel, found: list[str | None], characters: list[Character]) -> Counter[str]:
    listed = {plain(alias): own for own, aliases in novel.aliases.items() for alias in aliases}
    listed |= {plain(own): own for own in novel.aliases}
    meant = {
        one.name: next(filter(None, (listed.get(plain(name)) for name in (one.name, *one.names))), None)
        for one in characters
    }
    counts = Counter[str]()
    for quotation, name in zip(novel.quotations, found, strict=True):
        speaker = listed.get(plain(quotation.speaker), quotation.speaker)
        facts = {"named": bool(name), "right": meant.get(name or "") == speaker}
        facts["alone"] = listed.get(plain(name or "")) == speaker
        for kind in ["all", "explicit"][: 1 + quotation.is_explicit]:
            counts.update({kind: 1} | {f"{kind} {fact}": value for fact, value in facts.items()})
    return counts


def line(name: str, counts: Counter[str], seconds: float) -> str:
    ratios = [("all named", "all"), ("all right", "all named"), ("all alone", "all named")]
    ratios += [("explicit right", "explicit named"), ("explicit right", "explicit")]
    shares = " | ".join(f"{counts[part] / max(1, counts[whole]):.1%}" for part, whole in ratios)
    return f"| {name} | {counts['all']:,} | {shares} | {seconds:.0f} |"


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--held-out", is_flag=True, help="The novels that were not tuned on, and not the others.")
def main(corpus: Path, held_out: bool) -> None:
    print(
        "| Novel | Quotations | Get a character | Of those, right | Right by `character` alone "
        "| Tagged and given one, right | All tagged, right | CPU seconds |\n" + "| --- " * 8 + "|"
    )
    totals, longest = Counter[str](), 0.0
    for novel in novels(corpus):
        if (novel.name in HELD_OUT) == held_out:
            began = time.process_time()
            plan = plan_book(novel.text, PlanOptions(characters=True))
            seconds = time.process_time() - began
            counts = score(novel, answers(novel, plan.table), plan.characters)
            totals, longest = totals + counts, max(longest, seconds)
            print(line(novel.name, counts, seconds), flush=True)
    print(line("All", totals, longest))


if __name__ == "__main__":
    main()
