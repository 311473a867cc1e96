"""Whatever a producer does in whatever order, no work is lost and nothing is stale in silence.

QUIRE_HISTORIES=200 makes it a longer search, with new seeds.
"""

import inspect
import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import soundfile
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from hypothesis.stateful import run_state_machine_as_test as search

from tests.pipeline.revisions.project import BAD, GOOD, RATE, Project, sound

SENTENCES = {
    "ferry": "The ferry left before the sun was up, {}.",
    "gulls": "All of the gulls had flown inland by then, {}.",
    "captain": "Not one word did the captain speak that day, {}.",
    "bells": "Then the bells of the old church rang out, {}.",
    "orchard": "Nobody pruned the orchard behind the mill, {}.",
    "lantern": "A lantern swung from a hook above the porch, {}.",
    "wolves": "Far away some wolves began their evening song, {}.",
}
ENDINGS = ("they say", "we hear", "it seems")
REPEATED, SECOND = "She shut the door behind her.", "# Chapter 2"
VOICES = ("ryan", "serena")

ARGUMENTS = {
    "change": st.sampled_from(["correct", "add", "remove", "repeat", "lexicon"]),
    "what": st.sampled_from(["voice", "pause_after", "skip", "spoken", "add", "delete"]),
    "kill": st.sampled_from([None] * 12 + [1, 2, 3, 4, 6, 9]),
    "score": st.sampled_from([GOOD, BAD]),
    **dict.fromkeys(["number", "at"], st.integers(0, 11)),
    "accept": st.booleans(),
}
ON_A_PLAN = ["plan", "update", "update", "edit", "edit", "edit"]
ON_ANY = [
    *["revise"] * 3,
    *("run", "run", "redo", "accept", "replace", "mend", "check", "export", "audiobook", "copy", "move"),
    *("repeat_earlier", "correct_a_recorded_row", "export_a_mended_take"),
]


def pick(items, number):
    return list(items)[number % len(items)]


def identity(row):
    return row["id"], row["spoken"] or row["text"], row["voice"]


def samples(file):
    return soundfile.read(file, dtype="int16")[0].tobytes()


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


class Producer(RuleBasedStateMachine):
    def __init__(self, folder, narrator, steps):
        super().__init__()
        self.folder, self.narrator, self.steps = Path(tempfile.mkdtemp(dir=folder)), narrator, steps
        self.lines = ["# Chapter 1", "ferry", "gulls", SECOND, "captain", REPEATED, "bells"]
        self.endings, self.respelt, self.drafts = dict.fromkeys(SENTENCES, 0), "dore", 0
        self.edits, self.added, self.deleted = {}, [], set()
        self.work, self.chosen, self.made = set(), {}, set()
        """Audio of the producer's own; by `identity`, the takes that they chose, and the finished rows."""
        self.originals, self.books, self.round = {}, {}, []
        self.rows = []
        """The results after the last step, less the skipped rows."""
        self.is_planned = self.is_run = False

    def teardown(self):
        shutil.rmtree(self.folder)

    def type(self, *words, **how):
        output = self.p.type(*words, **how)
        self.steps["kill" if output is None else "update" if "--update" in words else words[0]] += 1
        return output

    @initialize(manifest=st.sampled_from(["plan.csv", "plan.parquet", "book.md"]))
    def start(self, manifest):
        self.narrator.flags = (*self.narrator.flags[:6], *["--pack"] * (self.steps["history"] % 2))
        self.steps["history"] += 1
        self.p = Project(self.folder / "first", self.narrator, manifest)
        self.write_sources()
        if manifest != "book.md":
            self.plan(None)
        self.run(None)

    @rule(data=st.data())
    def act(self, data):
        """Each round has every action. Given a rule for each, Hypothesis repeats a few and omits the rest."""
        if not self.round:
            self.round = data.draw(st.permutations(ON_ANY + ON_A_PLAN * (self.p.manifest != self.p.book)))
        action = getattr(self, self.round.pop())
        names = inspect.signature(action).parameters
        arguments = st.fixed_dictionaries({name: ARGUMENTS[name] for name in names})
        action(**data.draw(arguments, label=action.__name__))

    def text_of(self, line):
        return SENTENCES[line].format(ENDINGS[self.endings[line]]) if line in SENTENCES else line

    def write_sources(self):
        self.p.book.write_text("\n\n".join(map(self.text_of, self.lines)) + "\n")
        self.p.lexicon.write_text(f"door = {self.respelt}\n")
        self.is_planned = self.is_run = False

    def drafted(self):
        """What the sources say now, as texts and spoken forms."""
        texts = [self.text_of(line).removeprefix("# ") for line in self.lines]
        return [(text, self.respelt if text == REPEATED else "") for text in texts]

    def revise(self, change, number, at):
        word, there = pick(SENTENCES, number), [line for line in self.lines if line in SENTENCES]
        if change == "correct":
            self.endings[pick(there, number)] = at % len(ENDINGS)
        elif change == "remove" and len(there) > 3:
            self.lines.remove(pick(there, number))
        elif change == "lexicon":
            self.respelt = pick(("dore", "dorr", "doar"), number)
        elif len(self.lines) < 11 and (change == "repeat" or word not in self.lines):
            self.lines.insert(1 + at % len(self.lines), REPEATED if change == "repeat" else word)
        self.write_sources()

    def edit(self, what, number):
        rows = self.p.cells()
        cast = [(word, row) for row in rows for word in SENTENCES if word in row["text"]]
        word, row = pick(cast, number) if cast else (None, None)
        if what == "add" or len(cast) < 2:
            self.added.append(f"Credit {'ABCDEFGHIJKLMNOPQRSTUVWXYZ'[len(self.added) % 26]} goes here.")
            at = number % len(rows)
            rows.insert(at + 1, {"text": self.added[-1], "chapter": rows[at]["chapter"]})
        elif what == "delete":
            rows.remove(row)
            self.deleted.add(word)
            self.edits.pop(word, None)
        else:
            values = {"voice": pick(VOICES, number), "pause_after": 0.9, "skip": "cut", "spoken": f"{word}ah"}
            row[what] = row["text"].replace(word, values[what]) if what == "spoken" else values[what]
            self.edits.setdefault(word, {})[what] = values[what]
        self.p.save(rows)
        self.is_run = False
        self.steps["edit"] += 1

    def plan(self, kill):
        words = ("plan", self.p.book, "-o", self.p.manifest, "--lexicon", self.p.lexicon)
        is_edited = bool(self.edits or self.added or self.deleted)
        output = self.type(*words, codes=[2 if is_edited else 0], kill=kill)
        if not is_edited:
            self.is_planned, self.is_run = output is not None, False

    def update(self, kill):
        before, old = self.p.cells(), self.p.manifest.read_bytes()
        output = self.type("plan", self.p.book, "-o", self.p.manifest, "--update", kill=kill)
        self.is_planned, self.is_run = output is not None, False
        if output is None and self.p.manifest.read_bytes() == old:
            return
        assert old in [file.read_bytes() for file in self.p.root.glob("plan.old-*")]
        self.deleted &= set(self.lines)
        for word in self.edits.keys() - set(self.lines):
            assert all(f"`{name}` =" in (output or f"`{name}` =") for name in self.edits.pop(word)), output
        ids = [
            {w: row["id"] for row in rows for w in SENTENCES if w in row["text"]}
            for rows in (before, self.p.cells())
        ]
        assert ids[1].keys() == SENTENCES.keys() & set(self.lines) - self.deleted, output
        assert all(ids[0].get(word, id) == id for word, id in ids[1].items()), output

    def run(self, kill):
        lexicon = ["--lexicon", self.p.lexicon] * (self.p.manifest == self.p.book)
        output = self.p.run(*lexicon, codes=(0, 1), kill=kill)
        self.steps["kill" if output is None else "run"] += 1
        self.after_speaking(output, lambda row: identity(row) not in self.made)
        self.is_run = output is not None
        return output

    def catch_up(self):
        if self.p.manifest != self.p.book and not self.is_planned:
            self.update(None)
        output = "" if self.is_run else self.run(None)
        self.no_recording_is_gone_and_each_take_is_its_rows()
        return output

    def repeat_earlier(self):
        """This and the next two need several steps in a row, which chance seldom brings."""
        self.catch_up()
        before = Counter((row["chapter"], row["pcm"]) for row in self.rows)
        self.revise("repeat", 0, 0)
        self.catch_up()
        assert before <= Counter((row["chapter"], row["pcm"]) for row in self.rows)

    def correct_a_recorded_row(self, number):
        self.catch_up()
        if rows := [(at, w) for at, row in enumerate(self.rows) for w in SENTENCES if w in row["text"]]:
            at, word = pick(rows, number)
            self.replace(at, None)
            self.endings[word] = (self.endings[word] + 1) % len(ENDINGS)
            self.write_sources()
            assert "me.flac is no longer used" in self.catch_up()

    def export_a_mended_take(self, number):
        self.export(None)
        self.mend(number, GOOD, accept=True, kill=None)
        self.no_recording_is_gone_and_each_take_is_its_rows()
        self.export(None)

    def redo(self, number, kill):
        row = pick(self.rows, number)
        self.chosen.pop(identity(row), None)
        output = self.type(
            "redo", self.p.out, row["id"], codes=(0, 1) if self.is_run else (0, 1, 2), kill=kill
        )
        if self.p.code != 2:
            self.chosen = {key: pcm for key, pcm in self.chosen.items() if key[0] != row["id"]}
            self.made = {key for key in self.made if key[0] != row["id"]}
            self.after_speaking(output, lambda other: other["id"] == row["id"])

    def after_speaking(self, output, may_speak):
        if output is None:
            return
        rows = self.heard()
        allowed = Counter(identity(row)[1] for row in rows if may_speak(row))
        assert Counter(text for text, _ in self.narrator.asked) <= allowed, output
        now = {row["id"]: identity(row) for row in rows}
        for key in self.chosen.keys() & set(map(identity, self.rows)):
            assert now.get(key[0], key) in (key, *self.chosen) or key[0] in output, output

    def heard(self):
        return [row for row in self.p.results() if row["status"] != "skipped"]

    def replace(self, number, kill):
        row, self.drafts = pick(self.rows, number), self.drafts + 1
        soundfile.write(file := self.folder / "me.flac", pcm := sound(self.drafts), RATE)
        self.chosen.pop(identity(row), None)
        if self.type("replace", self.p.out, row["id"], file, kill=kill) is not None:
            self.work.add(pcm.tobytes())
            self.chosen[identity(row)] = pcm.tobytes()

    def mend(self, number, score, accept, kill):
        """Saves a take from an audio editor. `accept` brings it out of a pack."""
        if not (rows := [row for row in self.rows if row["pcm"]]):
            return
        row, self.drafts = pick(rows, number), self.drafts + 1
        if row["audio_path"].startswith("packs/"):
            row["audio_path"] = self.type("accept", self.p.out, row["id"]).split(": ")[1].strip()
        soundfile.write(self.p.out / row["audio_path"], pcm := sound(self.drafts, score), RATE)
        self.work = self.work - {row["pcm"]} | {pcm.tobytes()}
        self.chosen.pop(identity(row), None)
        if accept and self.type("accept", self.p.out, row["id"], kill=kill) is not None:
            self.chosen[identity(row)] = pcm.tobytes()

    def accept(self, number, kill):
        row = pick(self.rows, number)
        self.chosen.pop(identity(row), None)
        output = self.type("accept", self.p.out, row["id"], "--attempt", 1, codes=(0, 2), kill=kill)
        if output is not None and self.p.code == 0:
            [row] = [other for other in self.heard() if other["id"] == row["id"]]
            self.chosen[identity(row)] = row["pcm"]

    def check(self, kill):
        self.type("check", self.p.out, "--check", "signal", codes=(0, 1), kill=kill)

    def export(self, kill):
        rows, out = [row for row in self.rows if row["pcm"]], self.p.root / "set"
        flags = ("--format", "nemo", "--shard-size", 3, "--parallel", 1)
        output = self.type("export", self.p.out, "-o", out, *flags, codes=[0 if rows else 2], kill=kill)
        if output is not None and rows:
            items = list(map(json.loads, (out / "train.jsonl").read_text().splitlines()))
            found = [(item["text"], samples(out / item["audio_filepath"])) for item in items]
            assert found == [(row["text"], row["pcm"]) for row in rows]
            self.is_fresh_or_says_so(output)

    def audiobook(self, kill):
        rows, out = [row for row in self.rows if row["pcm"]], self.p.root / "book.m4b"
        words = ("audiobook", self.p.out, "-o", out, "--allow-gaps", "--parallel", 1)
        output = self.type(*words, codes=(0, 1) if rows else [2], kill=kill)
        if output is not None and rows:
            cues = pq.read_table(f"{out}.timeline.parquet").to_pylist()
            assert [cue["text"] for cue in cues if cue["file"]] == [row["text"] for row in rows]
            takes = [row["pcm"] for row in rows]
            assert self.books.setdefault(out.read_bytes(), takes) == takes
            self.is_fresh_or_says_so(output)

    def is_fresh_or_says_so(self, output):
        rows, has_plan = self.p.results(), self.p.manifest != self.p.book
        names = ("text", "spoken", "voice", "skip", "pause_after")
        cells = self.p.cells() if has_plan else rows
        is_fresh = [[r[n] for n in names] for r in rows] == [[c[n] for n in names] for c in cells]
        wanted = [(t, word) for t, word in self.drafted() if not any(gone in t for gone in self.deleted)]
        found = [row for row in rows if row["text"] not in self.added]
        is_fresh &= len(found) == len(wanted) and all(
            row["text"] == text and word in (row["spoken"] or "")
            for row, (text, word) in zip(found, wanted, strict=True)
        )
        assert is_fresh or "Out of date" in output, output
        assert not (self.is_run and (self.is_planned or not has_plan) and "Out of date" in output), output

    def leave(self, step):
        old, self.drafts = self.p.root, self.drafts + 1
        self.p.root = self.folder / f"place {self.drafts}"
        self.steps[step] += 1
        return old

    def move(self):
        self.leave("move").rename(self.p.root)

    def copy(self):
        shutil.copytree(old := self.leave("copy"), self.p.root, copy_function=shutil.copy)
        for name in ("book.md", "plan.csv", "plan.parquet", "words.txt"):
            (old / name).write_text("text\nThe original has gone another way.\n")
        self.originals[old] = contents(old)

    @invariant()
    def no_edit_is_gone(self):
        rows = self.p.cells() if self.p.manifest != self.p.book else []
        for word, edits in self.edits.items():
            [row] = [row for row in rows if word in row["text"]]
            assert all(value == row[name] or value in row[name] for name, value in edits.items()), row
        assert Counter(self.added) <= Counter(row["text"] for row in rows)
        assert not any(word in row["text"] for word in self.deleted for row in rows)
        assert all(contents(folder) == was for folder, was in self.originals.items())

    @invariant()
    def no_recording_is_gone_and_each_take_is_its_rows(self):
        if self.work:
            assert self.work <= set(map(samples, self.p.out.rglob("[!.]*.wav")))
        self.rows = rows = self.heard()
        for row in rows:
            assert self.chosen.get(identity(row), row["pcm"]) == row["pcm"], row["id"]
            if said := self.narrator.says.get(row["pcm"]):
                assert said[0] == identity(row)[1] and row["voice"] in (None, said[1])
        self.made = self.made - set(map(identity, rows)) | {identity(row) for row in rows if row["pcm"]}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_any_history(tmp_path, narrator):
    histories, steps = int(os.environ.get("QUIRE_HISTORIES", 0)), Counter()
    limits = settings(
        max_examples=histories or 4,
        stateful_step_count=34,
        derandomize=not histories,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    search(lambda: Producer(tmp_path, narrator, steps), settings=limits)
    print(dict(steps))
    assert len(steps) == 14, steps
