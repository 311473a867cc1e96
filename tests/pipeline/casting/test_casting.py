import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from click.testing import CliRunner

from pipeline.casting import apply_cast
from pipeline.casting.dealers import Balanced, ById
from pipeline.cli import main
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.manifest import Voices, open_manifest, validate
from pipeline.manifest.metadata import PARQUET_KEY
from pipeline.store import RunFolder, StagedRows

THREE = 'voices = ["ryan", "serena", "eric"]\n'
TEXTS = [f"Text {n}." for n in range(60)]


@pytest.fixture
def cast(tmp_path):
    def cast(table, texts=TEXTS, run_seed=0, earlier=None, **columns):
        pq.write_table(pa.table({"text": texts, **columns}), tmp_path / "m.parquet")
        (tmp_path / "job.toml").write_text(f"[cast]\n{table}")
        manifest = open_manifest(tmp_path / "m.parquet")
        return apply_cast(tmp_path / "job.toml", manifest, Voices(), seed=run_seed, earlier=earlier)

    return cast


def read(manifest, size=7):
    return pa.Table.from_batches(manifest.batches(size), manifest.schema).to_pydict()


def voices_by_id(cast):
    found = read(cast[0])
    return dict(zip(found["id"], found["voice"], strict=True))


def record(path, manifest, finished=0):
    table = pa.table(read(manifest), manifest.schema)
    table = table.append_column("row_hash", pa.array(range(1, len(table) + 1)))
    schema = table.schema.with_metadata({PARQUET_KEY: manifest.metadata.to_json()})
    folder = RunFolder(locate(path), {})
    with folder.writing() as writer:
        writer.write_rows(StagedRows(table.to_batches(), schema))
        done = table.select(["id", "row_hash"]).to_pylist()[:finished]
        if done:
            writer.append([row | {"event": "take", "status": "ok", "attempts": 1} for row in done])
    return folder


def save_clip(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.random.default_rng(len(path.name)).normal(0, 0.1, 32_000), 16_000)
    return path


@pytest.mark.parametrize("seed", range(20))
def test_shares_follow_the_weights_and_takes_differ(seed):
    rng = random.Random(seed)
    weights, takes = [rng.choice([0.5, 1, 1, 3, 10]) for _ in range(rng.randint(1, 8))], rng.randint(1, 5)
    dealer, counts = Balanced(weights, takes, seed, [0] * len(weights)), Counter()
    for number in range(300):
        voices = Counter(dealer.deal(str(number), [None] * takes))
        assert all(count - 1 < takes * weights[voice] / sum(weights) for voice, count in voices.items())
        counts += voices
    for voice, weight in enumerate(weights):
        assert abs(counts[voice] - 300 * takes * weight / sum(weights)) < 3


def test_drawing_by_id_meets_the_weights_on_average():
    dealer = ById([3, 1], 1, 0)
    assert 2900 < [dealer.deal(str(number), [None]) for number in range(4000)].count([0]) < 3100


def test_the_seed_decides_and_the_batch_size_does_not(cast):
    manifest, _ = cast(THREE)
    assert read(manifest, 1) == read(manifest, 1000)
    assert Counter(read(manifest)["voice"]) == {"ryan": 20, "serena": 20, "eric": 20}
    assert read(manifest)["voice"] != read(cast(THREE, run_seed=1)[0])["voice"]


def test_added_rows_change_no_old_row(tmp_path, cast):
    more, table = [f"New {n}." for n in range(30)], THREE + "takes = 2\n"
    folder, before = record(tmp_path / "run", cast(table)[0]), voices_by_id(cast(table))
    assert voices_by_id(cast(table, TEXTS + more)).items() >= before.items()
    mixed = random.Random(0).sample(TEXTS + more, 90)
    after = voices_by_id(cast(table, mixed, earlier=folder))
    assert after.items() >= before.items() and set(Counter(after.values()).values()) == {60}
    table += 'assign = "by-id"'
    assert voices_by_id(cast(table, mixed)).items() >= voices_by_id(cast(table)).items()


def test_a_changed_pool_keeps_the_finished_rows_and_recasts_the_rest(tmp_path, cast):
    folder, before = record(tmp_path / "run", cast(THREE)[0], finished=15), read(cast(THREE)[0])["voice"]
    after = read(cast(THREE.replace('"eric"', '"eric", "aiden"'), earlier=folder)[0])["voice"]
    assert after[:15] == before[:15] and set(Counter(after).values()) == {15}


def test_takes_repeat_spoken_rows_and_a_rows_own_voice_stays(cast):
    columns = {
        "id": list("abc"),
        "voice": [None, "dylan", None],
        "seed": [None, 5, None],
        "take": list("xyz"),
    }
    manifest, _ = cast('voices = "ryan"\ntakes = 2', ["One.", "Two.", ""], **columns)
    found = read(manifest)
    assert found["id"] == ["a", "a-take2", "b", "b-take2", "c"] and manifest.count_rows() == 5
    assert found["voice"] == ["ryan", "ryan", "dylan", "dylan", None]
    assert (found["take"], found["input_take"]) == ([1, 2, 1, 2, 1], list("xxyyz"))
    assert found["seed"][2] == 5 != found["seed"][3]


def test_a_pool_of_presets_clips_and_descriptions(tmp_path, cast):
    for name in ("ann/1.wav", "ann/2.flac", "bo.wav"):
        save_clip(tmp_path / "clips" / name)
    (tmp_path / "clips/ann/1.txt").write_bytes("Café\r\nnoir.".encode("utf-16"))
    (tmp_path / "clips/words.csv").write_text("File Name;Text\nbo.wav;From a table.\n")
    table = 'voices = ["ryan"]\nclips = "clips"\ndescriptions = { sailor = "Hoarse." }\nweights = { Ann = 2 }'
    manifest, voices = cast(table)
    assert Counter(read(manifest)["voice"]) == dict.fromkeys(["ann/1", "ann/2", "bo", "ryan", "sailor"], 12)
    transcripts = [voices.get(name).transcript for name in ("ann/1", "ann/2", "bo")]
    assert transcripts == ["Café noir.", None, "From a table."]
    findings = validate(manifest, voices=voices, model="qwen3")
    assert (findings.lines(), findings.kinds) == ([], {"clone": 36, "preset": 12, "design": 12})


def test_tables_of_clips(tmp_path, cast):
    data = save_clip(tmp_path / "wavs/a.wav").read_bytes()
    lines = [
        {"audio_filepath": f"wavs/{n}.wav", "speaker": s, "weight": s}
        for n, s in zip("abc", (1, 1, 2), strict=True)
    ]
    (tmp_path / "nemo.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert Counter(read(cast('clips = "nemo.jsonl"')[0])["voice"]) == {"1/a": 10, "1/b": 10, "2": 40}
    (tmp_path / "metadata.csv").write_text("a|Some words.|Some words.\n")
    assert cast('clips = "metadata.csv"')[1].get("a").clip == f"{tmp_path}/wavs/a.wav"
    pq.write_table(
        pa.table({"audio": [{"bytes": data, "path": "x"}], "name": ["cy"]}), tmp_path / "hf.parquet"
    )
    assert cast('clips = "hf.parquet"')[1].get("cy").clip == data


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "has no voice"),
        ("take = 2", "Did you mean 'takes'"),
        (THREE + "takes = 0", "takes must be a whole number"),
        (THREE + "weights = { rian = 2 }", "'rian', who is not in the pool. Did you mean 'ryan'"),
        (THREE + "weights = { ryan = -1 }", "weight of 'ryan' must be"),
        ('voices = "ryan"\nweights = { ryan = 0 }', "every weight is 0"),
        ('voices = ["ryan", "Ryan"]', "2 voices named 'ryan'"),
        ("voices = [1]", "voices must be a list"),
        ('clips = "gone"', "no folder or table of clips"),
        ('clips = "m.parquet"', "needs a column named `clip`"),
    ],
)
def test_a_cast_that_cannot_work_is_refused(cast, table, message):
    with pytest.raises(Refusal, match=message):
        cast(table)


def test_validate_names_each_row_of_an_unknown_voice_once(tmp_path, cast):
    cast('voices = ["bob"]\ntakes = 3', TEXTS[:2])
    arguments = [f"{tmp_path}/m.parquet", "--model", "qwen3", "--cast", f"{tmp_path}/job.toml"]
    result = CliRunner().invoke(main, ["validate", *arguments])
    assert result.exit_code == 2 and result.stdout.startswith("m.parquet, rows 1-2: ")


def voices_by(found, *names):
    voices = {}
    for *part, voice in zip(*(found[name] for name in names), found["voice"], strict=True):
        voices.setdefault(tuple(part), set()).add(voice)
    return voices


def test_a_speaker_is_one_voice_and_keeps_it(tmp_path, cast):
    speakers, own = [n % 3 for n in range(60)], [None] * 59 + ["eric"]
    manifest, _ = cast(THREE + "takes = 2", speaker=speakers, voice=own)
    before = voices_by(read(manifest), "speaker")
    assert sorted(map(sorted, before.values())) == [["eric"], ["ryan"], ["serena"]] and before[2,] == {"eric"}
    folder = record(tmp_path / "run", manifest)
    # A new speaker comes first, an old one gets a new row, and an old row gets another speaker.
    more = {"speaker": [7, 0, 1, *speakers[1:]], "voice": [None, None, *own]}
    after = voices_by(
        read(cast(THREE + "takes = 2", ["A.", "B.", *TEXTS], earlier=folder, **more)[0]), "speaker"
    )
    assert after.items() > before.items()


@pytest.mark.parametrize("assign", ["balanced", "by-id"])
def test_the_speakers_of_a_conversation_have_a_voice_each(tmp_path, cast, assign):
    for name in ("ann/1.wav", "ann/2.wav"):
        save_clip(tmp_path / "clips" / name)
    table = f'voices = ["ryan", "eric"]\nclips = "clips"\nassign = "{assign}"\ntakes = 2'
    (tmp_path / "clips/bo.wav").write_bytes((tmp_path / "clips/ann/1.wav").read_bytes())
    columns = {"conversation": [n % 10 for n in range(60)], "speaker": ["ABC"[n % 3] for n in range(60)]}
    found = read(cast(table, **columns)[0])
    assert set(map(len, voices_by(found, "conversation", "speaker").values())) == {1}
    casts = voices_by(found, "conversation").values()
    assert [len({voice.partition("/")[0] for voice in voices}) for voices in casts] == [3] * 20
    assert len(set(found["voice"])) == 5
    with pytest.raises(Refusal, match=r"'0' has 3 speakers.*Add 1 more"):
        read(cast('voices = ["ryan", "eric"]', **columns)[0])


def test_a_table_of_clips_labels_the_rows(tmp_path, cast):
    (tmp_path / "clips.csv").write_text("clip,gender,split,topic\na.wav,f,test,x\nb.wav,m,test,y\n")
    found = read(cast('clips = "clips.csv"\nvoices = "ryan"', topic=["own"] * 60)[0])
    assert voices_by(found, "gender", "clip_split", "clip_topic", "topic") == {
        ("f", "test", "x", "own"): {"a"},
        ("m", "test", "y", "own"): {"b"},
        (None, None, None, "own"): {"ryan"},
    }
