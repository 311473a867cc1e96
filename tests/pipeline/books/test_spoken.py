"""The spoken form, and lexicons."""

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.books.lexicon import read_lexicon
from pipeline.books.respelling import Respeller
from pipeline.books.spoken import SpokenForm
from pipeline.errors import Refusal

READINGS = """\
Dr. Lee paid 3.50 at 5 p.m. today. | Doctor Lee paid three point five zero at five P M today.
Ask Dr. Who now. | Ask Doctor Who now.
Dr. No went home. | Doctor No went home.
He lives on Elm St. near the bank. | He lives on Elm Street near the bank.
Chapter 01 | Chapter one
in 1984 | in nineteen eighty-four
1984 soldiers | one thousand nine hundred and eighty-four soldiers
in 1890 1,200 came | in eighteen ninety, one thousand two hundred came
$3.50 | three dollars and fifty cents
£1.5m or 20 € | one point five million pounds or twenty euros
a $5 bill | a five dollar bill
USD 100 | one hundred dollars
the 3rd and 2ndly | the third and secondly
10–12 | ten to twelve
9am-5pm | nine A M to five P M
1914-18 | nineteen fourteen to eighteen
the 1990s | the nineteen nineties
on 12/25/2020 | on December twenty-fifth, twenty twenty
on 3/4/2021 | on three, four, twenty twenty-one
on 5 Jan. 1999 | on the fifth of January nineteen ninety-nine
In May 5 men came. | In May five men came.
at 9:05 | at nine oh five
-5°C | minus five degrees Celsius
1 kg or 3 1/2 lbs | one kilogram or three and a half pounds
1 000 000 | one million
5% | five percent
call 555-1234 | call five five five, one two three four
Agent 007 | Agent zero zero seven
Chapter IV | Chapter four
Henry VIII | Henry the Eighth
Elizabeth I was queen. | Elizabeth the First was queen.
World War II | World War two
the XIXth century | the nineteenth century
Mr. and Mrs. Ash of St. Ives | Mister and Missus Ash of Saint Ives
boats, oars, etc. Then we left. | boats, oars, et cetera. Then we left.
see pp. 10-12 | see pages ten to twelve
from the N.N.E. by night | from the north-northeast by night
AT&T | A T and T
www.example.com | www dot example dot com
he said [laughter] | he said (laughter)
WORDS IN CAPITALS | Words in Capitals
THE FBI IS HERE | The FBI is Here
"""
UNTOUCHED = ["I mix", "mi", "DC", "the book I read", "I told Mary I would", "Malcolm X", "size XL"]
UNTOUCHED += ["Drum first, then stop the stream.", "Mrsa Coates etched it.", "the BBC", "S.Ash"]


@pytest.mark.parametrize(("written", "said"), [line.split(" | ") for line in READINGS.splitlines()])
def test_english_is_said_as_a_reader_says_it(written, said):
    assert SpokenForm().say(written, "en") == said


@pytest.mark.parametrize("written", UNTOUCHED)
def test_what_only_looks_like_a_numeral_or_abbreviation_is_untouched(written):
    assert SpokenForm().say(written, "en") == written


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"0123456789 .,:/-–$£%°½'x", "000", "st", "s", " May ", "pm", "IV"]), max_size=14
    )
)
def test_no_digit_reaches_the_model(parts):
    assert not set(SpokenForm().say("a " + "".join(parts), "en")) & set("0123456789")


def test_other_languages_escape_the_english_rules(epub, text, plan):
    dutch = "Op 3 mei 1984 kwam dr. Jansen met 3,50 € en Hendrik VIII naar het huis van zijn moeder."
    assert plan(text(dutch)).said == [dutch]
    german = "Am 3. Mai 1984 kam Dr. Müller mit 3,50 € nach Hause."
    said = (
        "Am dritten Mai neunzehnhundertvierundachtzig kam Doktor Müller "
        "mit drei Euro fünfzig Cent nach Hause."
    )
    assert plan(text(german)).said == [said]
    mislabelled = plan(epub(f"<p>{german}</p>" * 6, language="en"))
    assert mislabelled.said == [said] * 6
    assert "reads as 'de'" in mislabelled.plan.warnings[0]


def test_a_lexicon_matches_whole_words_and_is_not_rewritten():
    entries = {
        "Ahab": "AY-hab",
        "Polish": "Pole-ish",
        "quay": "key",
        "C++": "C plus plus",
        "東京": "とうきょう",
    }
    form = SpokenForm(lexicon=entries)
    assert form.say("Capt. Ahab's Quay, AHAB, quayside", "en") == "Captain AY-hab's key, AY-hab, quayside"
    assert form.say("Polish men polish C++.", "en") == "Pole-ish men polish C plus plus."
    assert form.say("東京へ行く", "ja") == "とうきょうへ行く"


@pytest.mark.parametrize(
    "contents",
    [
        "quay = key\nSiân = Shahn\n",
        "quay\tkey\r\nSiân\tShahn",
        "My words\n\nSay;Word;Why\nkey;quay;odd\nShahn;Siân;\n;;\n",
        '\ufeffword,say\n"quay","key"\nSiân, Shahn\n',
        '{"quay": "key", "Siân": "Shahn"}',
    ],
)
def test_lexicon_files_as_people_save_them(text, contents):
    assert read_lexicon(text(contents, "words")) == {"quay": "key", "Siân": "Shahn"}


def test_a_broken_lexicon_names_the_line(text):
    with pytest.raises(Refusal, match="line 2"):
        read_lexicon(text("quay = key\nAhab\nbow = bough", "words"))


def test_any_manifest_can_be_respelt(text):
    rows = [
        ({"text": "It is 5 past."}, "It is five past."),
        ({"text": "Nothing to do."}, None),
        ({"text": "Es ist 5 am quay.", "language": "de"}, "Es ist fünf am key."),
        ({"text": "5 at the quay", "spoken": "5 by the quay"}, "5 by the key"),
        ({"text": "Dr. No is 5.", "spoken": "Doctor No is five."}, "the villain is five."),
        ({"text": "Page 5", "skip": "page number"}, None),
    ]
    schema = pa.schema(dict.fromkeys(["text", "spoken", "language", "skip"], pa.string()))
    batch = pa.RecordBatch.from_pylist([row for row, _ in rows], schema)
    lexicon = text("quay = key\nDr. No = the villain", "words")
    assert Respeller(rules=True, lexicon=lexicon).spoken(batch).to_pylist() == [said for _, said in rows]
    assert Respeller(rules=False, lexicon=lexicon).spoken(batch)[0].as_py() is None
