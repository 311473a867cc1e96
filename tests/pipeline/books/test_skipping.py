"""What is left out and what must not be: marks, listings, legal lines, and characters that are pictures."""

import json

import pytest

PROSE = "The ferry left the quay before dawn, and nobody said a word until the town had gone under the hill."
P = f"<p>{PROSE}</p>"


@pytest.mark.parametrize(
    "marked",
    [
        "at noon.14",
        "at noon.”14",
        'at noon.<span class="calibre5">14</span>',
        'at noon<span style="vertical-align: super">14</span>.',
        "at noon<sup>14</sup>.",
        "at noon¹⁴.",
        "at noon.［14］",
        "at noon.14,15",
        "(at noon).14",
        "at noon.<b>14</b>",
        "at noon.<sup>14–16</sup>",
        "at noon.<sup>xiv</sup>",
        'at noon<span class="note-ref">14</span>.',
        "at noon.（注14）",
    ],
)
def test_note_marks_of_any_make(epub, plan, marked):
    planned = plan(epub(f"<p>The boats left {marked} Nobody waved from the quay.</p>"))
    assert [reason for reason, _ in planned.skipped] == ["note mark"]
    assert "fourteen" not in planned.speech


@pytest.mark.parametrize(
    "body",
    [
        "See vol.2 Part One.",
        "At No.10 Downing Street.",
        "It cost <span>14</span> pounds.",
        "Six m<sup>2</sup>.",
    ],
)
def test_numbers_that_are_no_marks(epub, plan, body):
    assert not plan(epub(f"<p>{body}</p>")).skipped


@pytest.mark.parametrize(
    ("listing", "is_code"),
    [
        ('<pre class="programlisting">make all</pre>', True),
        ("<pre>def f(x):\n    y = x + 1\n    return y</pre>", True),
        ('<div class="programlisting"><pre>make all</pre></div>', True),
        ("<pre>$ ls\nboat.txt</pre>", True),
        ("<pre>The tide is out (at last);\nThe boats lie still;\nWe walk about.</pre>", False),
    ],
)
def test_listings_are_skipped_but_not_verse(epub, plan, listing, is_code):
    assert [reason for reason, _ in plan(epub(P + listing)).skipped] == ["code"] * is_code


@pytest.mark.parametrize(
    ("lines", "skipped"),
    [
        (
            ["This has been The Ferry, narrated by Bo.", "Copyright 2020 Ann Ash.", "© 2021 Bo.", "The End."],
            0,
        ),
        (["Sie hörten Die Fähre.", "© 2020 Ann Ash. Alle Rechte vorbehalten.", "Ende"], 0),
        (["Copyright 2020 Ann Ash. All rights reserved. The End."], 0),
        (["Copyright © 2020 Ann Ash. All rights reserved.", "The End."], 1),
        (["© 2020 Anne Frêne. Tous droits réservés.", "FIN"], 1),
        ([PROSE, "Copyright © 2020 Ann Ash. All rights reserved.", "The ferry will be back."], 1),
    ],
)
def test_closing_credits_are_heard(epub, plan, lines, skipped):
    planned = plan(epub({"a": P, "b": "".join(f"<p>{line}</p>" for line in lines)}))
    assert len(planned.skipped) == skipped
    assert planned.texts[-1].endswith(lines[-1][-8:])


def test_gutenbergs_notes_on_its_files(text, plan):
    notes = [
        "E-text prepared by Bo",
        "Note: Project Gutenberg also has an HTML version.",
        "Images of the original pages are available through Internet Archive.",
    ]
    book = ["*** START OF THE PROJECT GUTENBERG EBOOK FERRY ***", *notes, PROSE, "[Illustrazione: Una barca]"]
    assert plan(text("\n\n".join(book))).texts == [PROSE]


@pytest.mark.parametrize(
    "title", ["Transcriber's Notes:", "Anmerkungen zur Transkription", "NOTA DEL TRASCRITTORE"]
)
def test_a_transcribers_notes_under_a_plain_line(text, plan, title):
    book = [title, "Italics are marked.", *[PROSE] * 9, title, "Page 8, a comma added.", "Page 9, too."]
    assert plan(text("\n\n".join(book))).texts == [PROSE] * 9


def test_entities_left_in_plain_text(text, plan):
    assert plan(text("The caf&#233; &amp; the cr&egrave;che.")).speech == "The café and the crèche."


@pytest.mark.parametrize(
    ("body", "heard"),
    [
        ('<img alt="鷗"/>が<img alt="嚙"/><img alt="吞"/>む。', "鷗が嚙吞む。"),
        ('骨を<ruby><img alt="嚙"/><rt>か</rt></ruby>む。', "骨をかむ。"),
        ('<ruby>森<img alt="鷗"/><rt>もりおう</rt></ruby>だ。', "もりおうだ。"),
        ('森<img alt="※(「區＋鳥」、第3水準1-94-69)"/>外だ。', "森鷗外だ。"),
        ('A caf<img alt="é"/> in the <img alt="Æ"/>gean, <img alt="A boat"/>or <img alt="α"/> rays.', None),
    ],
)
def test_a_character_that_is_a_picture(epub, plan, body, heard):
    assert plan(epub(f"<p>{body}</p>")).speech == (heard or "A café in the Ægean, or α rays.")


def test_aozoras_notation(text, plan):
    lines = [
        *(
            "渡し船",
            "",
            "-" * 50,
            "【テキスト中に現れる記号について】",
            "",
            "《》：ルビ",
            "（例）霧《きり》",
            "-" * 50,
            "",
        ),
        "［＃３字下げ］朝［＃「朝」は中見出し］",
        "　古い｜渡し船《わたしぶね》を※［＃「區＋鳥」、第3水準1-94-69］が待った［＃「待った」に傍点］。",
        "［＃改ページ］",
        "［＃中見出し］夜［＃中見出し終わり］",
        "　骨を※［＃「口＋齒」、第3水準1-15-26］《か》むロンドン霧《きり》の夜だった。",
        *("", "底本：「渡し船」港書房", "入力：某"),
    ]
    planned = plan(text("\n".join(lines)), language="ja")
    assert planned.titles[-2:] == ["朝", "夜"]
    assert planned.said == [
        "渡し船",
        "朝",
        "古いわたしぶねを鷗が待った。",
        "夜",
        "骨をかむロンドンきりの夜だった。",
    ]


@pytest.mark.parametrize(
    ("language", "written", "heard"),
    [
        ("ja", "東京桟橋（さんばし）で（たぶん）待つ。", "東京桟橋で（たぶん）待つ。"),
        ("ja", "倫敦（ロンドン）の港【みなと】だ。", "倫敦の港だ。"),
        ("zh", "他读《红楼梦》里的饕餮（tāo tiè）。", "他读《红楼梦》里的饕餮。"),
        ("ko", "그는 부두(埠頭)에서 기다렸다.", "그는 부두에서 기다렸다."),
    ],
)
def test_a_word_is_not_said_again_by_its_gloss(text, plan, language, written, heard):
    planned = plan(text(written), language=language)
    assert (planned.texts, planned.said) == ([written], [heard])


def test_the_reported_faults(shared, plan):
    folder = shared / "inputs/faults"
    for case in json.loads((folder / "cases.json").read_text()):
        planned = plan(folder / case["file"], dialogue_voice="b" if case["flags"] else None)
        # That case quotes its ordinals in figures, which the spoken form writes out.
        heard = "\n".join(planned.texts if case["file"] == "de-ordinal-cut.txt" else planned.said)
        assert all(words in heard for words in case["must_contain"]), case
        assert not any(words in heard for words in case["must_not_contain"]), case
        assert case["chapters"] in (None, max(planned.chapters)), case
