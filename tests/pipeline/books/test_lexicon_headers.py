import pytest

from pipeline.books.lexicon import read_lexicon

HEADERS = ["Name,Say as", "Character,Pronunciation", "Written form,How to say it", "Ship,Sounds like"]


@pytest.mark.parametrize("header", [*HEADERS, "Wort,Aussprache", "word,say_as", "Term,Respelling (English)"])
def test_a_header_is_no_entry(tmp_path, header):
    (file := tmp_path / "words.csv").write_text(f"{header}\nquay,key\n")
    assert read_lexicon(file) == {"quay": "key"}


@pytest.mark.parametrize(
    "entry", [("Saye", "say"), ("Name", "Nahmeh"), ("Reade", "read"), ("Redding", "Reading")]
)
def test_a_first_entry_is_no_header(tmp_path, entry):
    (file := tmp_path / "words.csv").write_text(f"{','.join(entry)}\nquay,key\n")
    assert read_lexicon(file) == dict([entry, ("quay", "key")])


def test_a_header_finds_its_columns_among_others(tmp_path):
    (file := tmp_path / "words.csv").write_text("Page;Say as;Name;Note\n3;key;quay;Ask the author\n")
    assert read_lexicon(file) == {"quay": "key"}
