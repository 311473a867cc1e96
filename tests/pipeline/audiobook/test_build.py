"""Joining, levels, marks and refusals, on runs stitched from one recording."""

import itertools
import os
import re
import shutil
import zipfile
from threading import Barrier

import mutagen
import numpy as np
import pyarrow.parquet as pq
import pytest
import soundfile
from lxml import etree

from pipeline.audiobook.book import read_chapters
from pipeline.audiobook.sample import sample_of
from pipeline.audiobook.tracks import TrackMaker
from pipeline.books.plan import plan_book
from pipeline.manifest.metadata import PARQUET_KEY, Metadata
from scripts.stitched_run import stitch_run
from tests.pipeline.audiobook.conftest import decibels, epubcheck, listen, probe, timeline
from tests.pipeline.run.helpers import MANIFESTS, quire

SPEECH, RATE = soundfile.read(MANIFESTS / "martha.ogg")


@pytest.fixture
def take(tmp_path):
    def write(seconds=2.0, gain=1.0, silence=0.0, rate=RATE):
        file = tmp_path / f"{seconds}-{gain}-{silence}-{rate}.wav"
        soundfile.write(
            file, np.pad(gain * SPEECH[RATE // 2 :][: round(seconds * RATE)], round(silence * RATE)), rate
        )
        return file

    return write


@pytest.fixture
def build(tmp_path):
    """Stitches a new run each time, and returns what the command printed."""

    def run(rows, out, *flags, code=0, metadata=None):
        folder = tmp_path / f"run{len(list(tmp_path.glob('run*')))}"
        stitch_run(folder, [{"text": "Words.", **row} for row in rows], metadata)
        return quire("audiobook", folder, "-o", tmp_path / out, *flags, code=code)

    return run


def test_takes_are_trimmed_evened_and_parted_by_their_pauses(build, take, tmp_path):
    rows = [
        {"take": take(gain=0.15, silence=1), "pause_after": 1.5, "voice": "quiet"},
        {"take": take(), "pause_after": 0.25, "voice": "loud"},
        {"take": take(gain=0.5, rate=16_000)},
    ]
    build(rows, "book.m4b")
    quiet, loud, slow = cues = timeline(tmp_path / "book.m4b.timeline.parquet")
    assert quiet["end_s"] - quiet["start_s"] < 2.4
    assert [loud["start_s"] - quiet["end_s"], slow["start_s"] - loud["end_s"]] == pytest.approx(
        [1.5, 0.25], abs=0.01
    )
    levels = [decibels(listen(tmp_path / "book.m4b", cue["start_s"], cue["end_s"])) for cue in cues]
    assert np.ptp(levels) < 2
    assert decibels(listen(tmp_path / "book.m4b", quiet["end_s"] + 0.05, loud["start_s"] - 0.05)) < -60


def test_titles_and_tags_stay_text(build, take, tmp_path):
    titles = ["It's = #1; a\\b", "Two\nlines", "../-$(x) <&> 雨"]
    rows = [
        {"take": take(), "chapter": number, "chapter_title": title} for number, title in enumerate(titles)
    ]
    cover = tmp_path / "cover.png"
    pytest.importorskip("PIL.Image").new("RGB", (64, 64), "red").save(cover)
    flags = ("--title", titles[0], "--narrator", titles[2], "--cover", cover)
    build(rows, "book.m4b", *flags)
    assert [mark["tags"]["title"] for mark in probe(tmp_path / "book.m4b")["chapters"]] == titles
    tags = mutagen.File(tmp_path / "book.m4b")
    assert (tags["\xa9nam"], tags["\xa9wrt"], tags["covr"]) == (
        [titles[0]],
        [titles[2]],
        [cover.read_bytes()],
    )
    build(rows, "chapters", "--format", "mp3", *flags)
    files = sorted((tmp_path / "chapters").glob("*.mp3"))
    assert [str(mutagen.File(file)["TIT2"]) for file in files] == titles
    assert mutagen.File(files[0]).tags.getall("APIC")[0].data == cover.read_bytes()
    tag = mutagen.File(files[2]).tags
    assert (tag.version, tag.getall("APIC")[0].type) == ((2, 3, 0), mutagen.id3.PictureType.COVER_FRONT)
    assert [str(tag[frame]) for frame in ("TRCK", "TALB", "TCOM")] == ["3/3", titles[0], titles[2]]
    mastered = [file.read_bytes() for file in tmp_path.glob("**/mastered/mp3/*.mp3")]
    assert files[2].read_bytes()[tag.size :] in mastered


def test_each_of_many_mp3s_has_its_own_tag(build, take, tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.audiobook.mp3._TAGS_A_PROCESS", 2)
    build(
        [{"take": take(seconds=0.8), "chapter": number + 1} for number in range(5)], "mp3s", "--format", "mp3"
    )
    tags = [mutagen.File(file) for file in sorted((tmp_path / "mp3s").glob("*.mp3"))]
    assert [f"{tag['TIT2']} {tag['TRCK']}" for tag in tags] == [f"Chapter {n} {n}/5" for n in range(1, 6)]


def test_more_than_255_chapters_keep_their_marks(build, take, tmp_path, monkeypatch):
    # The chapters sound alike, so one encoding serves them all.
    monkeypatch.setattr(TrackMaker, "_fingerprint", lambda *_: "0" * 32)
    file = take(seconds=0.8)
    build([{"take": file, "chapter": number + 1} for number in range(260)], "book.m4b")
    marks, cues = probe(tmp_path / "book.m4b")["chapters"], timeline(tmp_path / "book.m4b.timeline.parquet")
    assert [mark["tags"]["title"] for mark in marks] == [f"Chapter {number + 1}" for number in range(260)]
    sound = np.abs(listen(tmp_path / "book.m4b")) > 0.02
    onsets = [sound[round(float(mark["start_time"]) * 16_000) :].argmax() / 16_000 for mark in marks]
    assert np.ptp(onsets) < 0.005
    assert float(marks[-1]["start_time"]) + onsets[-1] == pytest.approx(cues[-1]["start_s"], abs=0.1)


def test_gaps_are_refused_with_their_list_unless_allowed(build, take, tmp_path):
    rows = [{"take": take()}, {"id": "lost", "error": "It looped."}, {"id": "later"}, {"skip": "licence"}]
    refusal = build(rows, "book.m4b", code=2)
    assert "row 2, lost, failed (It looped.)" in refusal and "row 3, later, pending" in refusal
    assert not (tmp_path / "book.m4b").exists()
    assert "left out for want of audio: 2" in build(rows, "book.m4b", "--allow-gaps")


def test_a_correction_masters_only_its_chapter(take, tmp_path):
    rows = [{"text": "Words.", "take": take(), "chapter": number} for number in (1, 2, 3)]
    stitch_run(tmp_path / "run", rows)
    assert "3 mastered, 0 reused" in quire("audiobook", tmp_path / "run", "-o", tmp_path / "book.m4b")
    rows[1] |= {"take": take(seconds=3), "row_hash": 99}
    for file in (tmp_path / "run").glob("audio/*/*"):
        file.unlink()
    stitch_run(tmp_path / "run", rows)
    assert "1 mastered, 2 reused" in quire("audiobook", tmp_path / "run", "-o", tmp_path / "book.m4b")


def test_a_file_that_misses_a_limit_fails(build, take):
    output = build([{"take": take(), "pause_after": 60.0}, {"take": take()}], "shop", "--retail", code=1)
    assert re.search(r"FAIL +1 +RMS", output) and re.search(r"pass +1 +peak", output)
    assert re.search(r"pass +1 +sample rate +44.1", output) and re.search(r"pass .*bit rate +192.0", output)


def test_without_ffmpeg_it_says_how_to_get_it(build, take, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt" in build([{"take": take()}], "book.m4b", code=2)


@pytest.mark.parametrize("name", ["wasteland.epub", "georgia-pls-ssml.epub"])
def test_a_real_epub_keeps_its_text_and_markup(build, take, tmp_path, shared, name):
    source, file = shared / "inputs/books" / name, take(seconds=0.3)
    plan = plan_book(source)
    rows = [row | {"take": None if row["skip"] else file} for row in plan.table.to_pylist()]
    build(rows, name, metadata=plan.metadata)
    with zipfile.ZipFile(source) as before, zipfile.ZipFile(tmp_path / name) as after:
        assert set(before.namelist()) <= set(after.namelist())
        for page in {row["source_file"] for row in rows}:
            old, new = (etree.fromstring(book.read(page)).find("{*}body") for book in (before, after))
            assert "".join(old.itertext()) == "".join(new.itertext())
            assert set(old.xpath("//@class | //@id")) <= set(new.xpath("//@class | //@id"))
    epubcheck(tmp_path / name)


def test_of_a_casts_takes_only_the_first_is_heard(take, tmp_path):
    folder = stitch_run(tmp_path / "run", [{"text": "Words.", "take": take()}] * 2)
    rows = pq.read_table(file := folder.root.path + "/rows.parquet").append_column("take", [[1, 2]])
    pq.write_table(rows.replace_schema_metadata({PARQUET_KEY: Metadata(extra={"cast": {}}).to_json()}), file)
    quire("audiobook", tmp_path / "run", "-o", tmp_path / "book.m4b")
    assert [row["id"] for row in timeline(tmp_path / "book.m4b.timeline.parquet")] == ["r0"]


def test_no_other_book_is_overwritten(build, take, tmp_path):
    ours, theirs = [{"take": take()}], [{"take": take(), "text": "Another tale.", "chapter_title": "Other"}]
    for _ in range(2):
        build(ours, "book.epub")
        build(ours, "chapters", "--format", "mp3")
    assert "another book's chapters" in build(theirs, "chapters", "--format", "mp3", code=2)
    with zipfile.ZipFile(tmp_path / "bought.epub", "w") as bought:
        bought.writestr("mimetype", "application/epub+zip")
    assert "which Quire did not make" in build(ours, "bought.epub", code=2)


def test_a_record_that_only_the_metadata_names_is_kept(build, take, tmp_path, shared):
    plan = plan_book(shared / "inputs/books/kusamakura-japanese-vertical-writing.epub")
    row = next(row for row in plan.table.to_pylist() if not row["skip"])
    build([row | {"take": take()}], "book.epub", metadata=plan.metadata)
    with zipfile.ZipFile(tmp_path / "book.epub") as book:
        assert "OPS/meta/底本.xmp" in book.namelist()


@pytest.mark.parametrize(
    ("out", "flags", "edited"),
    [
        ("book.m4b", (), "book.m4b"),
        ("book.m4b", (), "book.srt"),
        ("chapters", ("--format", "mp3"), "chapters/01 First.mp3"),
        ("book.epub", (), "book.epub.subtitles/001.srt"),
    ],
)
def test_a_file_that_was_edited_is_neither_replaced_nor_removed(build, take, tmp_path, out, flags, edited):
    row, flags = {"take": take(seconds=0.8), "chapter_title": "First"}, (*flags, "--subtitles", "srt")
    build([row], out, *flags)
    (file := tmp_path / edited).write_bytes(mine := file.read_bytes() + b"mine")
    refusal = build([row | {"chapter_title": "Renamed"}], out, *flags, code=2)
    assert f"{file}, which has been changed" in refusal and file.read_bytes() == mine


def test_a_book_of_the_first_release_is_replaced_and_kept_but_no_other_file(build, take, tmp_path):
    rows = [{"take": take(seconds=0.8)}]
    build(rows, "book.m4b")
    shutil.rmtree(tmp_path / ".quire")
    old = (tmp_path / "book.m4b").read_bytes()
    build(rows, "book.m4b", "--title", "Another")
    assert (tmp_path / ".quire/book.old-1.m4b").read_bytes() == old != (tmp_path / "book.m4b").read_bytes()
    (tmp_path / "bought.m4b").write_bytes(old)
    assert "which Quire did not make" in build(rows, "bought.m4b", code=2)


def test_a_chapter_follows_its_takes_contents_not_their_dates(take, tmp_path):
    stitch_run(tmp_path / "run", [{"text": "Words.", "take": (file := take())}])
    command = ("audiobook", tmp_path / "run", "-o", tmp_path / "book.m4b")
    quire(*command)
    os.utime(file, (0, 0))
    assert "0 mastered" in quire(*command)
    soundfile.write(file, soundfile.read(file)[0][::-1], RATE)
    os.utime(file, (0, 0))
    assert "1 mastered" in quire(*command)


def test_a_read_along_says_where_its_page_differs_from_an_edited_text(build, take, shared):
    plan = plan_book(shared / "inputs/books/wasteland.epub")
    rows = [row | {"take": take(seconds=0.8)} for row in plan.table.to_pylist() if "April" in row["text"]]
    assert "Every limit is met" in build(rows, "book.epub", metadata=plan.metadata)
    rows[0]["text"] = rows[0]["text"].replace("April", "August")
    output = build(rows, "book.epub", metadata=plan.metadata)
    assert re.search("Out of date.*\n.*April.* is heard as .*August", output) and "Every limit" not in output


def pitch(samples, rate=16_000):
    """The median of the voiced frames' strongest periods."""
    frames = samples[: len(samples) // 800 * 800].reshape(-1, 800)
    frames = frames[frames.std(axis=1) > frames.std()]
    return np.median([rate / (50 + np.correlate(f, f, "full")[849:1000].argmax()) for f in frames])


def test_the_tempo_keeps_the_pitch_and_the_timeline_follows(build, take, tmp_path):
    rows = [{"take": take(), "pause_after": 1.0}] * 6
    build(rows, "usual.m4b")
    build(rows, "fast.m4b", "--tempo", "1.5", "--subtitles", "srt")
    usual, fast = (timeline(tmp_path / f"{name}.m4b.timeline.parquet") for name in ("usual", "fast"))
    assert fast[-1]["end_s"] - 0.4 == pytest.approx((usual[-1]["end_s"] - 0.4) / 1.5, abs=0.01)
    sound = listen(tmp_path / "fast.m4b")
    assert pitch(sound) == pytest.approx(pitch(listen(tmp_path / "usual.m4b")), rel=0.04)
    for before, cue in itertools.pairwise(fast):
        gap = sound[round((before["end_s"] + 0.05) * 16_000) : round((cue["start_s"] - 0.05) * 16_000)]
        assert decibels(gap) < -70 and decibels(sound[round(cue["start_s"] * 16_000) :][:4000]) > -40
    assert f"00:00:{fast[-1]['end_s']:06.3f}".replace(".", ",") in (tmp_path / "fast.srt").read_text()


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_masters_of_chosen_chapters(build, take, tmp_path, format):
    rows = [{"take": take(), "chapter": 1}, {"take": take(), "chapter": 2}, {"chapter": 3}]
    flags = ("--format", format, "--title", "Tale")
    assert "Every limit is met" in build(rows, "out", *flags, "--chapters", "1-2")
    files = sorted((tmp_path / "out").glob(f"*.{format}"))
    assert [file.stem for file in files] == ["01 Chapter 1", "02 Chapter 2"]
    assert {key.lower(): tag for key, tag in probe(files[1])["format"]["tags"].items()}["album"] == "Tale"
    info, cue = soundfile.info(files[1]), timeline(tmp_path / "out/timeline.parquet")[1]
    assert (info.subtype, info.samplerate) == ("PCM_16", RATE)
    assert info.duration == pytest.approx(cue["end_s"] + 1.2, abs=0.001)
    assert "holds other chapters" in build(rows, "out", *flags, "--chapters", "2", code=2)
    assert "another format" in build(rows, "out", "--format", "mp3", "--allow-gaps", code=2)
    assert all(file.exists() for file in files)


def test_a_shop_gets_credits_and_a_sample_or_hears_what_is_missing(build, take, tmp_path):
    story = [{"take": take(), "chapter": 0}, {"take": take(3), "chapter": 1}]
    printed = build(story, "bare", "--retail")
    assert "Missing: Shops require opening credits and closing credits" in printed and "--sample" in printed
    ends = [
        {"take": take(), "chapter": n, "kind": f"{end} credits"}
        for n, end in enumerate(["opening", "closing"])
    ]
    assert "Missing" not in build([ends[0], *story, ends[1]], "shop", "--retail", "--sample", "--title", "T")
    names = ["01 Opening credits", "02 T", "03 Chapter 1", "04 Closing credits", "Retail sample"]
    files = sorted((tmp_path / "shop").glob("*.mp3"))
    assert [file.stem for file in files] == names and np.array_equal(listen(files[2]), listen(files[4]))
    assert "has the id 'x'" in build(story, "none", "--retail", "--sample-from", "x", code=2)


def test_a_sample_that_is_a_whole_chapter_is_encoded_once(build, take, monkeypatch):
    fingerprint, encode, together, encoded = TrackMaker._fingerprint, TrackMaker._encode, Barrier(2), []

    def in_step(*arguments):
        name = fingerprint(*arguments)
        together.wait(timeout=60)
        return name

    def counted(maker, chapter, path):
        encoded.append(path)
        return encode(maker, chapter, path)

    monkeypatch.setattr(TrackMaker, "_fingerprint", in_step)
    monkeypatch.setattr(TrackMaker, "_encode", counted)
    printed = build([{"take": take(3), "chapter": 1}], "shop", "--retail", "--sample", "--parallel", 2)
    assert len(encoded) == 1 and "(1 mastered, 0 reused)" in printed


def test_a_sample_ends_at_the_longest_pause_before_five_minutes(take, tmp_path):
    rows = [
        {"text": "Words.", "take": take(), "pause_after": 2 if n in (20, 80, 130) else 0.5}
        for n in range(200)
    ]
    chapters = read_chapters(stitch_run(tmp_path / "run", rows), book_title="T")
    assert sample_of(chapters, None, 1).rows[-1].id == "r80"
    assert [row.id for row in sample_of(chapters, "r198", 1).rows] == ["r198", "r199"]
