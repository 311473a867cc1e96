"""`pipeline plan`."""

import csv

import pytest
from click.testing import CliRunner

from pipeline.cli import main
from pipeline.manifest import open_manifest, rows

BODY = "".join(
    f"<h1>Chapter {n}</h1><p>=Boat {n} left, “at dawn”; it was cold.<sup><a href='#n'>1</a></sup></p>"
    for n in (1, 2, 3)
)


def command(*arguments):
    return CliRunner().invoke(main, ["plan", *map(str, arguments)])


def read(path):
    return [row for batch in open_manifest(path).batches() for row in rows(batch)]


def test_it_prints_chapters_and_coverage(epub):
    result = command(epub(BODY))
    assert result.exit_code == 0
    assert "The Ferry, by Ann Ash (en)" in result.stdout
    assert result.stdout.splitlines()[3].split() == [
        "1",
        "Chapter",
        "1",
        "10",
        "0:00:07",
        "note",
        "mark",
        "1",
    ]
    assert "Coverage: all 117 characters" in result.stdout


def test_csv_holds_the_same_plan_and_can_be_edited(epub, tmp_path):
    book, sheet = epub(BODY, files={"cover.png": b"picture"}), tmp_path / "plan.csv"
    for out in (tmp_path / "plan.parquet", sheet):
        assert command(book, "-o", out).exit_code == 0
    assert read(sheet) == read(tmp_path / "plan.parquet")
    assert open_manifest(sheet).metadata.cover == b"picture"
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        cells = list(csv.reader(file))
    assert not any(cell.startswith("=") for row in cells for cell in row)
    cells[1][cells[0].index("spoken")] = "The first chapter"
    with sheet.open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows(cells)
    assert read(sheet)[0].say == "The first chapter"
    assert read(sheet)[1:] == read(tmp_path / "plan.parquet")[1:]


def test_a_sample_has_the_whole_books_rows(epub, tmp_path):
    book = epub(BODY)
    command(book, "-o", tmp_path / "all.parquet")
    command(book, "-o", tmp_path / "some.parquet", "--chapters", "2-")
    assert read(tmp_path / "some.parquet") == [
        row for row in read(tmp_path / "all.parquet") if row.chapter > 1
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--chapters", "7"], "no chapter 7: they run from 1 to 3"),
        (["--chapters", "two"], "numbers and ranges"),
        (["--language", "Elvish"], "Unknown language"),
        (["--lexicon", "absent.csv"], "absent.csv cannot be read"),
        (["--max-chars", "3"], "from 40"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(epub, tmp_path, options, message):
    result = command(epub(BODY), "-o", tmp_path / "plan.parquet", *options)
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert not (tmp_path / "plan.parquet").exists()
