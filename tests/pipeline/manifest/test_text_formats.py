import csv
import gzip
import json

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.errors import Refusal
from pipeline.manifest import Metadata, open_manifest, validate, write_manifest
from pipeline.manifest.encoding import decode
from pipeline.manifest.formats import textfile

CLEAN = 'id,text,speed\n007,"Café, “please”.",1.5\n008,"She said ""no"".",\n'
EXPECTED = {"id": ["007", "008"], "text": ["Café, “please”.", 'She said "no".'], "speed": [1.5, None]}
LINES = [json.dumps(dict(zip(EXPECTED, row, strict=True))) for row in zip(*EXPECTED.values(), strict=True)]

SAME_MANIFEST = {
    "clean.csv": CLEAN,
    "excel.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "windows.csv": CLEAN.encode("cp1252"),
    "mac.csv": CLEAN.replace("\n", "\r").encode("mac-roman"),
    "unicode.txt": CLEAN.encode("utf-16"),
    "unmarked.txt": CLEAN.encode("utf-16-be"),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "european.csv": 'sep=;\nID;Text;Speed\n007;Café, “please”.;1,5\n008;"She said ""no"".";n/a\n',
    "titled.csv": f"Lines to record,,\nmade today\n,,\n\n{CLEAN},,\n\n# end\n",
    "padded.csv": 'id, text, speed,\n="007", "Café, “please”.", 1.5,\n\'008, "She said ""no""."\n',
    "joined.csv": CLEAN.replace("008", "\ufeffid,text,speed\n008"),
    "tabs.tsv": 'id\ttext\tspeed\n007\tCafé, “please”.\t1.5\n008\tShe said "no".\t\n',
    "pipes.txt": 'id|text|speed\n007|Café, “please”.|1.5\n008|She said "no".|',
    "lines.jsonl": "\n".join(LINES),
    "loose.jsonl": f"// list\n{LINES[0].replace('1.5', '~1.5~').replace('~', chr(34))}\n\n"
    + LINES[1].replace("text", "Text").replace("null", "NaN"),
    "array.json": "[\n" + ",\n".join(LINES) + "\n]",
}


@pytest.fixture
def put(tmp_path):
    def put(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return put


@pytest.mark.parametrize("name", SAME_MANIFEST)
def test_files_as_people_save_them_read_like_the_clean_one(put, read, name):
    path = put(name, SAME_MANIFEST[name])
    found = read(path)
    assert found == EXPECTED | {"skip": [None, None], "_file": [name] * 2, "_row": found["_row"]}
    assert open_manifest(path).count_rows() == 2


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("cp1252", "It costs £5 – that’s all."),
        ("cp1252", "¿Dónde está el niño?"),
        ("cp1252", "Grüße aus Köln"),
        ("cp1252", "A naïve café."),
        ("cp1252", "Zoë Brontë was naïve."),
        ("cp1252", "Blåbærsyltetøy er godt"),
        ("mac-roman", "A café, “really”."),
        ("cp1250", "Zażółć gęślą jaźń, proszę pana"),
        ("cp1250", "Příliš žluťoučký kůň úpěl"),
        ("cp1251", "Привет, как дела?"),
        ("cp1254", "Günaydın, nasılsın çocuğum"),
        ("cp932", "こんにちは、世界。"),
        ("gb18030", "今天天气很好。"),
        ("cp949", "안녕하세요 여러분"),
    ],
)
def test_legacy_encodings_are_recognised(codec, text):
    assert decode(f"text\n{text}\n".encode(codec)) == f"text\n{text}\n"


def test_a_late_accent_decides_the_encoding_and_the_guess_is_said(put, read):
    path = put("m.csv", ("text\n" + ("word " * 200 + "\n") * 1100 + "café\n").encode("cp1252"))
    assert read(path, 2000)["text"][-1] == "café"
    assert "read as cp1252" in open_manifest(path).warnings[0]


@pytest.mark.parametrize(
    "texts",
    [['"Yes," he said.', "Plain."], ['"It began at dawn.', "Nobody came.", 'It ended at dusk."']],
    ids=["dialogue", "a quotation over several rows"],
)
def test_quotation_marks_in_unquoted_tsv_are_text(put, read, texts):
    path = put("m.tsv", "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert read(path)["text"] == texts


def test_a_single_column_is_not_split_at_commas(put, read):
    assert read(put("m.csv", "Text\nWell, well; well.\n"))["text"] == ["Well, well; well."]


def test_rows_are_numbered_as_in_a_spreadsheet(put, read):
    found = read(put("m.csv", 'Title\nid,line\na,"two\nlines"\n\nb,\n'), columns={"text": "Line"})
    assert (found["_row"], found["text"], found["skip"]) == ([3, 5], ["two\nlines", ""], [None, "empty text"])


def test_seed_tts_and_ljspeech_lists(tmp_path, put, read):
    found = read(put("meta.lst", 'u1|A prompt.|prompts/a.wav|"Say this.\nu2|Other.|b.wav|And this."\n'))
    assert (found["id"], found["text"]) == (["u1", "u2"], ['"Say this.', 'And this."'])
    assert (found["ref_text"][0], found["ref_audio"][0]) == ("A prompt.", f"{tmp_path}/prompts/a.wav")
    found = read(put("metadata.csv", 'LJ1|"In 1813, text|"In eighteen thirteen, text\nLJ2|Same.\n'))
    assert (found["text"], found["spoken"]) == (
        ['"In 1813, text', "Same."],
        ['"In eighteen thirteen, text', None],
    )


def test_a_columns_name_in_a_lists_sentence_is_no_header(put, read):
    for texts in (["With care, speed, and skill.", "Yes."], ["Yes.", "Text"]):
        assert read(put("m.txt", f"a|{texts[0]}\nb|{texts[1]}\n"))["text"] == texts


def test_an_omnivoice_list_runs_as_it_is(tmp_path, put, read, clip, monkeypatch):
    monkeypatch.chdir(clip("elsewhere/ref.wav").parent)
    clip("clips/own.wav")
    lines = [
        {"id": 1, "text": "Hello.", "ref_audio": "ref.wav", "ref_text": "Some words.", "language_id": "en"},
        {"id": "b", "text": "Hallo.", "instruct": "female", "language_name": "German", "duration": 2},
        {"id": "c", "text": "Hi.", "ref_audio": "clips\\own.wav", "ref_text": "More words.", "speed": 1.2},
    ]
    path = put("test.jsonl", "\n".join(map(json.dumps, lines)))
    found = read(path)
    assert found["ref_audio"] == [f"{tmp_path}/elsewhere/ref.wav", None, f"{tmp_path}/clips/own.wav"]
    assert (found["id"], found["language"]) == (["1", "b", "c"], ["en", None, None])
    assert (found["duration"], found["speed"]) == ([None, 2, None], [None, None, 1.2])
    assert validate(open_manifest(path), model="omnivoice").lines() == []


def test_json_values_keep_their_types_where_they_agree(put, read):
    path = put("m.jsonl", '{"text":"a","n":1,"tags":["x"],"any":1,"o":{}}\n{"text":"b","n":0.5,"any":[1]}')
    found = read(path, 1)
    assert [found[key] for key in ("n", "tags", "any", "o")] == [
        [1, 0.5],
        [["x"], None],
        ["1", "[1]"],
        ["{}", None],
    ]


def test_each_bad_line_is_a_problem_of_its_own(put):
    lines = ['{"text": "a"}', '{"text": "b"', "[1]", '{"text": "\\ud83d"}', '{"text": ["c"]}', "[" * 100_000]
    findings = validate(open_manifest(put("m.jsonl", "\n".join(lines))), model="piper")
    assert [line.partition(":")[0] for line in findings.lines()] == [f"m.jsonl, row {n}" for n in range(2, 7)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "m.csv is empty"),
        ("id,sentence\n1,a\n", "no `text` column. Its columns: 'id', 'sentence'"),
        ("text,TEXT,text\na,b,c\n", "2 columns named 'text'"),
        ("id,text\n1,Well, well.\n", "row 2: The row has 3 cells, not 2"),
        ('id,text\n1,a\n2,"Never closed\n3,c\n', "row 3: a cell that starts with a quotation mark"),
        ('text;pause_after\na;"1,250"\n', "row 2: pause_after is '1,250'.*Write 1250 or 1.250"),
        ("text,seed\na,1.5\n", "row 2: seed must be a whole number"),
        ("text\ncafé\n".encode() + "café\n".encode("cp1252"), "it is UTF-8, but line 3 is not"),
        (b"PK\x03\x04", "Save a spreadsheet as CSV"),
        pytest.param("text\n" + "a" * 1_000_001, "row 2: text is over the limit of 1,000,000", id="long"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(put, read, content, message):
    with pytest.raises(Refusal, match=message):
        read(put("m.csv", content))


def test_an_endless_line_is_refused_at_the_limit(put, read, monkeypatch):
    monkeypatch.setattr(textfile, "MAX_LINE_CHARACTERS", 1000)
    with pytest.raises(Refusal, match="line 2: the line is over the limit"):
        read(put("m.csv.gz", gzip.compress(b"text\n" + b"a" * 10**6)))


HOSTILE = st.text(st.sampled_from("=+-@'\",;|\t\r\n 0.#aé好"), min_size=1, max_size=8).filter(str.strip)


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@settings(max_examples=120, derandomize=True, deadline=None)
@given(texts=st.lists(HOSTILE, min_size=1, max_size=4))
def test_written_text_is_no_formula_and_reads_back(tmp_path_factory, suffix, texts):
    path = tmp_path_factory.getbasetemp() / f"written.{suffix}"
    table = pa.table({"id": [f"{n:03}" for n in range(len(texts))], "text": texts, "note": texts})
    write_manifest(table, path)
    assert pa.Table.from_batches(open_manifest(path).batches()).select(table.column_names) == table
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=",\t"[suffix == "tsv"]) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) or cell.isdigit() for cell in cells)


def test_metadata_and_types_survive_csv(tmp_path, read):
    metadata = Metadata(title="T", cover=b"\xff", extra={"source": "a.epub"})
    table = pa.table(
        {"text": ["a", "b"], "pause_after": [0.35, None], "line": [-3, None], "ok": [True, False]}
    )
    for name in ("m.csv", "m.parquet"):
        write_manifest(table, tmp_path / name, metadata=metadata)
        assert open_manifest(tmp_path / name).metadata == metadata
        assert read(tmp_path / name).items() >= table.to_pydict().items()
    assert read(tmp_path / "m.csv")["id"] == read(tmp_path / "m.parquet")["id"]
    write_manifest(table.select(["text"]), tmp_path / "m.csv")
    assert open_manifest(tmp_path / "m.csv").metadata == Metadata()
