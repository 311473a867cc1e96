"""A file that is not text is called so, whatever its name."""

import gzip
import random
import zipfile

import numpy as np
import pytest
import soundfile

from tests.pipeline.run.helpers import quire


def archive(file):
    with zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr("xl/workbook.xml", "text")


def sound(format):
    return lambda file: soundfile.write(file, np.zeros(800), 8000, format=format)


FILES = [
    ("a picture", lambda file: pytest.importorskip("PIL.Image").new("RGB", (9, 9)).save(file, "PNG")),
    ("a spreadsheet, a document or a ZIP archive", archive),
    *(("a recording", sound(format)) for format in ("WAV", "FLAC", "OGG")),
    ("a document", lambda file: file.write_bytes(b"%PDF-1.4\n%\xe2\xe3\n1 0 obj\n")),
    ("an archive", lambda file: file.write_bytes(gzip.compress(b"text\nHello."))),
    ("a binary file", lambda file: file.write_bytes(random.Random(0).randbytes(5000))),
]


@pytest.mark.parametrize(("kind", "write"), FILES)
def test_as_a_manifest_or_a_lexicon(tmp_path, kind, write):
    write(file := tmp_path / "file.csv")
    (rows := tmp_path / "rows.csv").write_text("text\nHello.\n")
    for command in (["validate"], ["run", "--out", tmp_path / "run"]):
        assert f"file.csv is {kind}, not a manifest." in quire(*command, file, "--model", "qwen3", code=2)
    assert f"{kind}, not a lexicon." in quire("validate", rows, "--lexicon", file, code=2)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("codec", ["utf-16", "utf-16-be", "utf-32", "iso2022_jp"])
def test_text_with_zero_bytes_or_escapes_is_text(tmp_path, read, codec):
    (file := tmp_path / "rows.csv").write_text("text\n" + "雨が降る。 It rains.\n" * 400, codec)
    assert read(file, size=1000, encoding=codec)["text"] == ["雨が降る。 It rains."] * 400
