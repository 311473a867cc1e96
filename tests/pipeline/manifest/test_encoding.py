"""One decoder reads every text file. test_text_formats.py has the short texts that it must recognise."""

import pytest

from pipeline.books.lexicon import read_lexicon
from pipeline.books.options import PlanOptions
from pipeline.books.plan import plan_book
from pipeline.errors import Refusal
from pipeline.manifest import Voices, open_manifest
from pipeline.manifest.encoding import TextDecoder

RUSSIAN = "Привет, как дела?"
READERS = {
    "m.csv": (
        "text\n{}\n",
        lambda path, d: next(open_manifest(path, encoding=d).batches())["text"][0].as_py(),
    ),
    "b.txt": (
        "{}\n",
        lambda path, d: plan_book(path, PlanOptions(language="ru"), decoder=d).table["text"][0].as_py(),
    ),
    "w.tsv": ("a\t{}\n", lambda path, d: read_lexicon(path, d)["a"]),
    "v.toml": (
        '[voices.a]\ndescription = "{}"',
        lambda path, d: Voices.load(path, decoder=d).get("a").description,
    ),
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize(
    ("saved", "named"),
    [
        ("cp1251", None),
        ("cp866", "cp866"),
        ("iso2022_jp", "iso2022_jp"),
        ("utf-8-sig", "cp866"),
        ("utf-16", "cp866"),
    ],
)
def test_every_reader_heeds_the_encoding_and_names_it(tmp_path, name, saved, named):
    (form, read), notes = READERS[name], []
    (tmp_path / name).write_bytes(form.format(RUSSIAN).encode(saved))
    assert read(tmp_path / name, TextDecoder(named, notes.append)) == RUSSIAN
    assert [name in note and f"read as {saved}" in note for note in notes] == [True] * (saved[:3] != "utf")


@pytest.mark.parametrize(
    "text", ["OTTO said so.", "ID3,text", '<meta charset="koi8-r"> é', "a" * 999 + "\0", ""]
)
def test_utf8_is_never_taken_for_something_else(text):
    assert TextDecoder().text(text.encode(), "f") == text


def test_markup_may_declare_a_rare_encoding():
    text = f'<?xml version="1.0" encoding="ISO-8859-5"?><p>{"Filler. " * 500}Да</p>'
    assert TextDecoder().text(text.encode("iso8859-5"), "f") == text


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_damaged_line_far_down_is_named(tmp_path, end):
    (tmp_path / "m.csv").write_bytes(f"text{end}".encode() + f"{'é' * 99}{end}".encode() * 9000 + b"caf\xe9.")
    with pytest.raises(Refusal, match="it is UTF-8, but line 9002 is not"):
        open_manifest(tmp_path / "m.csv").count_rows()


def test_an_encoding_that_is_unknown_or_does_not_fit_is_refused():
    for name in ("klingon", "base64", "a\0"):
        with pytest.raises(Refusal, match="There is no encoding"):
            TextDecoder(name)
    with pytest.raises(Refusal, match="it is UTF-8, but line 2 is not"):
        TextDecoder("utf8").text(b"a\ncaf\xe9.", "f")


def test_a_given_encoding_is_not_asked_for_again():
    notes = []
    assert (
        TextDecoder("cp1251", notes.append).text("Привет, мир.".encode("cp1251"), "a.txt") == "Привет, мир."
    )
    assert notes == ["a.txt is not Unicode, and was read as cp1251."]
