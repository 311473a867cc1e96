"""Sentences, their sizes, dialogue and ids."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.books.cutting import cut, speech_length
from pipeline.books.options import DEFAULT_MAX_CHARS
from pipeline.books.sentences import sentence_spans


def sentences(text, language="en"):
    return [text[start:end] for start, end in sentence_spans(text, language)]


def test_the_golden_rules(shared):
    lines = (shared / "inputs/text/golden_rules_en.jsonl").read_text().splitlines()
    cases = [json.loads(line) for line in lines]
    assert sum(sentences(case["text"]) == case["sentences"] for case in cases) >= 47


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "Dr. Lee paid 3.50 at 5 p.m. on Elm St. near the bank."),
        ("en", "“Stop!” he cried. |“Why?” Tom asked. |“I said so. |Now go.”"),
        ("en", "It was you—Mr. Darcy said so in ch. 3 of it."),
        ("de", "Am 3. Oktober kam er z. B. spät. |Er sagte: „Nie!“ |Dann ging er."),
        ("fr", "M. Dupont est là. |« Bonjour ! » dit-il. |Mme. Curie sort."),
        ("es", "¿Qué tal? |El Sr. García llegó."),
        ("ru", "А. С. Пушкин писал, т. е. творил. |Да!"),
        ("zh", "他说：“你好。|我来了！”|她笑了。"),
        ("ja", "「行くよ。」と彼は言った。|雨だ。"),
        (
            "de",
            "Es war am 2. Dezember im 4. Stock. |Er war erst 12. |Dann kam Karl V. Habsburg, vgl. Bd. Zwei.",
        ),
        ("de", "»Sie hingen am Zaun.« |»Nein, nie.« |„Doch.“ |„Wo?“ |›Da.‹ |Er ging."),
        ("fr", "« Tu pars ? |Déjà ! » |« Oui. » |Le Dr. Roux sortit."),
        ("es", "«Ya voy.» |«¿Cuándo?» |La Sra. Ruiz y Dña. Ana salieron."),
        ("it", "«Vieni.» |“Basta.” |Il sig. Rossi e il dott. Bianchi uscirono."),
        ("pt", "«Vem.» |A Sra. Lima e o Dr. Reis saíram."),
        ("ru", "«Иди.» |Он жил на ул. Ленина. |«Нет!» — сказал проф. Иванов."),
        ("zh", '她说："走吧。"|他没动。|"不走。"|“好。”|「行。」'),
        ("ko", "“가자!” 하고 그가 말했다. |“왜요?”라고 물었다. |“비가 온다.” |그는 웃었다."),
        ("hi", "यह एक है। |वह दो है।"),
    ],
)
def test_sentences_end_where_they_should(language, marked):
    assert sentences(marked.replace("|", ""), language) == [part.strip() for part in marked.split("|")]


@pytest.mark.parametrize(
    ("clause", "gap"),
    [
        ("the tide went out over the long grey sands,", " "),
        ("潮水从长长的灰色沙滩上退去，", ""),
        ("潮が長い砂浜から引いて、", ""),
    ],
)
def test_a_very_long_sentence_is_cut_between_clauses(text, plan, clause, gap):
    sentence = gap.join([clause] * (5000 // len(clause)))
    pieces = plan(text(sentence)).texts
    assert gap.join(pieces) == sentence
    assert all(piece.endswith(clause) and speech_length(piece) <= DEFAULT_MAX_CHARS for piece in pieces)


def test_the_limit_holds_for_the_spoken_form(text, plan):
    said = plan(text("They paid " + ", ".join(["$1,234,567.89"] * 12) + "."), max_chars=150).said
    assert max(map(len, said)) <= 150
    assert " ".join(said).count("eighty-nine cents") == 12


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text("ab ,.\n—“”山の。e\u0301", max_size=200), st.integers(3, 60))
def test_cutting_loses_only_spaces(whole, limit):
    pieces = cut(whole, limit)
    assert "".join("".join(pieces).split()) == "".join(whole.split())
    assert all(0 < speech_length(piece) <= limit for piece in pieces)


def test_a_one_word_line_joins_a_neighbour_but_not_a_heading(epub, plan):
    body = "<h1>Dawn</h1><p>No.</p><p>She would not go.</p><p>He asked her once more.</p><p>Never</p>"
    assert plan(epub(body)).texts == ["Dawn", "No. She would not go.", "He asked her once more. Never"]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "<“Not today,”>|he said,|<“and not ever.”>"),
        ("en", "<‘I don’t know the boys’ boat,’>|said Tom."),
        ("en", '<"Go home now.">|He called it a "ferry" once.'),
        ("en", "<“A speech that goes on into the next paragraph is never closed.>"),
        ("de", "<»Nein, nie!«,>|sagte er leise."),
        ("es", "<—No quiero ir>|—dijo ella—.|<Hace mucho frío.>"),
        ("es", "<-No quiero ir>|-dijo ella-.|<Hace mucho frío.>"),
        ("ru", "<- Пойдём домой,>|- сказал он тихо,|<- уже поздно.>"),
        ("ru", "Он тихо сказал ей:|<– Москва – это далеко.>"),
        ("pt", "<— Não quero ir>|— disse ela|<— porque faz frio.>"),
        ("pt", "<--Continue a ler,>|disse eu acordando."),
        ("it", "<— Vieni qui!>|— gridò il vecchio.|<— Subito!>"),
        ("de", "<– Komm doch her,>|sagte der Alte."),
        ("fr", "<— Je pars,>|dit-elle, en riant,|<et je reviens demain.>"),
        ("fr", "<« Tu pars déjà ?>|s’écria-t-il tout haut.|<Reste donc ici ! »>"),
        ("fr", "<— Jamais de la vie !>|bougonna sa mère."),
        ("fr", "<— Attends un peu, viendra le jour.>"),
        ("it", "<— Vengo anch’io,>|sussurrò la ragazza."),
        ("fr", "<— Viens ici, veux-tu, et fais-le vite.>"),
        ("ko", "그가 조용히 말했다.|<“이제 집에 가자.”>"),
        ("ja", "<「もう帰ろう。」>|と彼は言った。"),
        ("zh", "他轻轻地说：|<“你好，我来了！”>"),
    ],
)
def test_dialogue_gets_the_second_voice(text, plan, language, marked):
    parts = marked.split("|")
    book = text(("" if language in ("zh", "ja") else " ").join(part.strip("<>") for part in parts))
    rows = plan(book, language=language, dialogue_voice="ryan").rows
    assert [(row["text"], row["voice"]) for row in rows] == [
        (part.strip("<>"), "ryan" if part[0] == "<" else None) for part in parts
    ]


@pytest.mark.parametrize(("language", "dash"), [("fr", "– "), ("ru", "- "), ("es", "—"), ("en", "—")])
def test_a_dash_opens_speech_after_a_line_break(epub, plan, language, dash):
    lines = ["Anna ana ana ana:", f"{dash}Bo bo bo bo?", f"{dash}Co co co co.", "Dana dana dana dana."]
    rows = plan(epub(f"<p>{'<br/>'.join(lines)}</p>"), language=language, dialogue_voice="ryan").rows
    assert [(row["text"], row["voice"]) for row in rows] == list(
        zip(lines, [None, "ryan", "ryan", None], strict=True)
    )


def test_short_lines_that_are_joined_keep_a_space(epub, plan):
    planned = plan(epub("<p>Who is it?<br/>Me.<br/>Go away.</p>"))
    assert planned.texts == planned.said == ["Who is it? Me. Go away."]


@pytest.mark.parametrize("middle", ["am 2. Dezember", "il dott. Rossi", "« Tu pars ! »", "« Oui » ; non"])
def test_a_long_sentence_is_not_cut_at_an_ordinal_or_inside_its_marks(middle):
    pieces = cut(f"{'la ' * 12}{middle} {'La ' * 12}", 60)
    assert not [piece for piece in pieces if piece.endswith(("2.", "dott.", "«", "!")) or piece[0] in "»!;"]


def test_correcting_a_sentence_changes_its_id_alone(text, plan):
    paragraphs = [" ".join(f"Boat {p}{s} left the quay at dawn." for s in "abcd") for p in "wxyz"]
    book = "\n\n".join(paragraphs)
    before = [row["id"] for row in plan(text(book)).rows]
    edited = book.replace("xb left the quay", "xb, which was much the oldest of them all, left the pier")
    after = [row["id"] for row in plan(text(edited)).rows]
    assert [index for index, ids in enumerate(zip(before, after, strict=True)) if len(set(ids)) > 1] == [5]
