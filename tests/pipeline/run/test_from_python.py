import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.errors import Refusal
from pipeline.run import run
from tests.pipeline.run.helpers import quire
from tests.pipeline.run.in_process import Script


def speak(job, rows, script):
    return run(rows, out=job.out, model=job.models, device="cpu", workers=1, load_engine=script)


def test_rows_in_any_form_are_one_run(scripted):
    import datasets

    rows, script = [{"text": "One."}, {"text": "Two.", "topic": "x"}], Script()
    table = pa.table({"text": ["One.", "Two."], "topic": [None, "x"]})
    chosen = datasets.Dataset.from_list([{"text": "Not this.", "topic": "y"}, *rows]).select([1, 2])
    for form in (rows, table, chosen, datasets.DatasetDict(test=chosen)):
        speak(scripted, form, script)
        assert [(row["text"], row["topic"]) for row in scripted.results()] == [("One.", None), ("Two.", "x")]
    assert len(script.requests) == 2 and scripted.results()[0]["split"] == "test"
    for bad, message in {
        "choose another --out": [{"text": "Another work."}],
        "no rows": [],
        "'n' do not mix": [{"text": "A.", "n": 1}, {"text": "B.", "n": "b"}],
        "not this list": ["One."],
    }.items():
        with pytest.raises(Refusal, match=bad):
            speak(scripted, message, script)


def test_no_tag_is_read_but_in_a_folder_that_read_them(scripted, tmp_path):
    rows, script = [{"text": "Well [laughs] no."}, {"text": "[sighs]"}], Script()
    speak(scripted, rows, script)
    assert [request.text for request in script.requests] == ["Well no."]
    assert [row["status"] for row in scripted.results()] == ["ok", "skipped"]
    quire("export", scripted.out, "-o", tmp_path / "set")
    assert pq.read_table(tmp_path / "set/data")["spoken"].to_pylist() == ["Well no."]
    info = json.loads((file := scripted.out / "run.json").read_text())
    file.write_text(json.dumps({key: value for key, value in info.items() if key != "performs_tags"}))
    speak(scripted, rows, script)
    assert [request.text for request in script.requests] == ["Well no.", "[sighs]"]


def test_words_need_transcripts_and_their_lack_is_told(scripted, caplog):
    scripted.write(["One."])
    assert "timed by --check asr" in scripted.follow(Script(), "--words", "--check", "signal", code=2)
    assert "1 take(s) have no word times" in scripted.follow(Script(), "--words") + caplog.text
    assert json.loads((scripted.out / "run.json").read_text())["settings"]["check"] == "asr"
