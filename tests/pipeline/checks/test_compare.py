import random

import pytest
from num2words import num2words

from pipeline.checks.compare import _common_length, compare

LONG = (
    "When the boats came home that evening, the harbour master counted them twice, wrote the number in his "
    "book, and walked slowly up the hill to tell the waiting families that nobody had been lost."
)


@pytest.mark.parametrize(
    ("language", "text", "transcript"),
    [
        ("en", "It was 1984.", "it was nineteen eighty four"),
        ("en", "It was nineteen eighty-four.", "It was 1984."),
        ("en", "1984", "one thousand nine hundred and eighty four"),
        ("en", "She had 106 of them on the 3rd.", "she had a hundred and six of them on the third"),
        ("en", "It cost $3.50, or 10% more.", "it cost three dollars and fifty cents or ten per cent more"),
        ("en", "Mr. and Mrs. Lee saw Dr. Wu.", "mister and missus leigh saw doctor woo"),
        ("en", "Ask Catherine, or Stephen Clarke.", "ask kathryn or steven clark"),
        ("en", "Then came Queequeg.", "then came kwee kweg"),
        ("en", "CHAPTER XIV", "chapter fourteen"),
        ("en", "Henry VIII called the FBI.", "henry the eighth called the f b i"),
        ("en", "Good-bye to-day—it’s a naïve café!", "goodbye today its a naive cafe"),
        ("en", "Write to the knight.", "right to the night"),
        ("de", "Die Straße hat 21 Häuser.", "die Strasse hat einundzwanzig Häuser"),
        ("fr", "J’ai quatre-vingt-dix ans.", "J'ai 90 ans."),
        ("ru", "Ещё 5 минут.", "еще пять минут"),
        ("zh", "这是1984年的书。", "這是一九八四年的書"),
        ("ja", "わたしはネコがすきです。", "私はねこが好きです"),
        ("ko", "안녕 하세요, 반갑습니다.", "안녕하세요 반갑 습니다"),
        ("hi", "मेरा नाम राम है।", "मेरा नाम राम है"),
        ("en", "…", ""),
        ("en", "This is OmniVoiceTTS here.", "this is omni voice t t s here"),
        ("ru", "Мы работаем сегодня в Hangry Labs.", "Мы работаем сегодня в Хангри Лабс."),
        ("ja", "これはハングリーラボの音声です。", "これはHangry Laboの音声です"),
        ("en", "[laughter] You got me. [sigh]", "you got me"),
        ("en", "Well [confirmation-en] so be it.", "well mhm so be it"),
        ("en", "Well [laughter] so be it.", "well laughter so be it"),
        ("en", "[surprise-oh]", "oh"),
        ("en", "He plays the [B EY1 S] guitar.", "he plays the bass guitar"),
        ("de", "Gut. [laughter] Vielleicht morgen.", "Gut. Hahahahahahahahahaha, vielleicht morgen."),
        ("ko", "옵니다. [laughter] 월요일은", f"옵니다. {'흐' * 13} 월요일은"),
        ("zh", "这批货物打ZHE2出售。[laughter]", "这批货物打折出售,哈哈哈"),
        ("fr", "Il a quatre-vingt-dix-neuf ans.", "Il a 99 ans."),
        ("en", "I saw no change in any one.", "i saw no change in anyone"),
        ("en", "The AA meeting was in 2020.", "the a a meeting was in twenty twenty"),
        ("en", "Room 007 cost 3.50 in 1905.", "room seven cost three point five in nineteen oh five"),
        ("en", "It was 1500, or 5 million.", "it was fifteen hundred or 5,000,000"),
        ("en", "It was 2,000,000,000 in all.", "it was two thousand million in all"),
        ("de", "Es waren 3.000 Leute.", "Es waren 3000 Leute."),
        ("en", "Lulu had 106 of them.", "lu lu had hundred and six of them"),
        ("en", "It was 2,106 or 3 million.", "it was two thousand one hundred and six or three million"),
    ],
)
def test_another_way_of_writing_it_is_no_error(language, text, transcript):
    found = compare(text, transcript, language=language)
    assert (found.error_rate, found.worst.score) == (0, 0)


@pytest.mark.parametrize(
    ("kind", "transcript"),
    [
        ("last_word", LONG.replace(" lost", "")),
        ("last_word", LONG.replace("lost", "lo")),
        ("first_word", LONG.replace("When ", "")),
        ("missing_words", LONG.replace("up the hill ", "")),
        ("repeated_words", LONG.replace("in his book,", "in his book in his book")),
        ("extra_words", f"{LONG} Thank you."),
        ("wrong_words", LONG.replace("the waiting families", "by crumpled dock junk")),
    ],
)
def test_a_fault_that_the_error_rate_would_hide(kind, transcript):
    found = compare(LONG, transcript, language="en")
    assert found.error_rate < 0.12
    assert (found.worst.kind, found.worst.score >= 1) == (kind, True)


@pytest.mark.parametrize(
    ("language", "text", "transcript", "kind"),
    [
        ("en", "It was 1984 by then.", "it was nineteen forty eight by then", "wrong_number"),
        ("en", "It was 1984 by then.", "It was 1985 by then.", "wrong_number"),
        ("en", "She was 16 by then.", "she was sixty by then", "wrong_number"),
        ("en", "She was 13 by then.", "she was three by then", "wrong_number"),
        ("en", "She was 60 by then.", "she was six by then", "wrong_number"),
        ("en", "It was 1905 by then.", "it was nineteen fifty by then", "wrong_number"),
        ("en", "They paid two thousand for it.", "They paid 200 for it.", "wrong_number"),
        ("de", "Es waren 300 Leute.", "Es waren 3000 Leute.", "wrong_number"),
        ("en", "The dog ran to the gate.", "the dog ran to the the the gate", "repeated_words"),
        ("en", "I want to go home now.", "i i i i i want to go home now", "repeated_words"),
        ("en", "I want to go home now.", "i wont to to go home now", "repeated_words"),
        ("en", "The Ravenels are not people.", "the ravills are not are not people", "repeated_words"),
        ("en", "It was in 1984 that we met.", "it was in that we met", "missing_words"),
        ("en", "I do not want to go there.", "i do want to go there", "missing_words"),
        ("en", "No.", "", "last_word"),
        ("ru", "Мы работаем в Hangry Labs уже давно.", "Мы работаем в уже давно.", "missing_words"),
        ("en", "That is my cat. [laughter]", "that is my", "last_word"),
        ("en", "Look [the door] is open.", "look is open", "missing_words"),
        ("en", "Well [laughter] in that case we go.", "well ha we go", "missing_words"),
        ("de", "Ich bin in fünf Minuten da; die Uhr tickt.", "Ich bin in 5 Uhr tickt.", "missing_words"),
        ("en", "Call me Ishmael, said he.", "call me said he", "missing_words"),
        ("en", "The kettle was boiling over.", "a dog ran down my front path", "mismatch"),
        ("zh", "今天天气很好，我们去公园散步吧。", "今天天气很好我们散步吧", "missing_words"),
        ("zh", "今天天气很好，我们去公园散步。", "今天天气很好我们去公园散", "last_word"),
        ("ja", "今日はとても良い天気ですね。", "今日はとてもとても良い天気ですね", "repeated_words"),
        ("ko", "오늘은 날씨가 정말 좋습니다.", "오늘은 좋습니다", "missing_words"),
    ],
)
def test_faults_in_short_texts_and_other_scripts(language, text, transcript, kind):
    found = compare(text, transcript, language=language).worst
    assert (found.kind, found.score >= 1) == (kind, True)


def test_a_whole_number_may_be_read_in_any_way_but_not_as_ten_times_as_much():
    rng = random.Random(0)
    for _ in range(300):
        digits = rng.choices("0000123456789", k=rng.randrange(9))
        number = int(rng.choice("123456789") + "".join(digits))
        text = f"They said {number:{rng.choice(',d')}} again."
        readings = [num2words(number), " ".join(num2words(digit) for digit in str(number))]
        if number < 10_000:
            readings.append(num2words(number, to="year"))
        for reading in readings:
            assert compare(text, f"they said {reading} again", language="en").worst.score < 1, reading
        wrong = compare(text, f"they said {num2words(10 * number)} again", language="en").worst
        assert wrong.score >= 1, number


def test_a_misheard_word_is_an_error_but_no_fault():
    found = compare(LONG, LONG.replace("harbour", "arbor").replace("twice", "thrice"), language="en")
    assert 0 < found.error_rate < 0.05
    assert found.worst.score < 0.5


@pytest.mark.parametrize(
    ("language", "text", "transcript"),
    [
        ("en", "So many queer cups and saucers inform.", "so many queer cups and sauces in form"),
        ("en", "We are going to the market today.", "We're going to the market today."),
        ("en", "They have gone to the market today.", "They've gone to the market today."),
        ("en", "You are right.", "You're right"),
        ("fr", "Ils parlent souvent.", "Il parle souvent."),
        ("en", "Go to www.example.com today.", "go to w w w dot example dot come to day"),
        ("en", "Go to www.example.com today.", "go to double u double u double u dot example dot com today"),
        ("en", "Apples, e.g. these, are good.", "apples for example these are good"),
        ("zh", "我们等一会儿再去公园散步吧。", "我们等一会再去公园散步吧"),
        ("de", "Das ist z. B. gut.", "Das ist zum Beispiel gut."),
    ],
)
def test_words_that_are_run_together_or_read_in_full_are_no_fault(language, text, transcript):
    assert compare(text, transcript, language=language).worst.score < 1


def test_the_users_own_limit_excuses_only_the_end():
    assert compare(LONG, LONG[:62], language="en", truncated=True).worst.score < 1
    assert compare(LONG, LONG[20:62], language="en", truncated=True).worst.score >= 1


def test_any_three_words_dropped_or_repeated_are_caught():
    words = LONG.split()
    for at in range(len(words) - 2):
        for heard in (words[:at] + words[at + 3 :], words[: at + 3] + words[at:]):
            assert compare(LONG, " ".join(heard), language="en").worst.score >= 1, heard


def test_even_the_shortest_words_said_twice_are_caught():
    words = ["I", "was", "of", "a", "mind", "to", "go", "up", "to", "it"]
    for count in (1, 2):
        for at in range(len(words) - count + 1):
            heard = " ".join(words[: at + count] + words[at:])
            found = compare(" ".join(words), heard, language="en").worst
            assert (found.kind, found.score >= 1) == ("repeated_words", True), heard
    assert compare("He had had it, no, no.", "he had had it no no", language="en").worst.score == 0
    assert compare("我们去看书吧，好不好？", "我们去看看书吧好不好", language="zh").worst.score < 1


def test_any_text_agrees_with_itself_and_nothing_crashes():
    rng = random.Random(0)
    alphabet = "aeIVXst 019.,'-%²½٣ßİ猫體ネねー한ก\u0e31क\u093f\u0301\ud83d😀\0"
    for _ in range(500):
        text, other = ("".join(rng.choices(alphabet, k=rng.randrange(12))) for _ in range(2))
        language = rng.choice(["en", "ja", "zh", None])
        assert compare(text, text, language=language).worst.score == 0
        assert compare(text, other, language=language, truncated=rng.random() < 0.3).error_rate >= 0


def test_the_common_length_is_that_of_the_plain_table():
    rng = random.Random(0)
    for _ in range(200):
        first, second = ("".join(rng.choices("abc", k=rng.randrange(20))) for _ in range(2))
        row = [0] * (len(second) + 1)
        for ours in first:
            above, row = row, [0]
            for place, theirs in enumerate(second):
                row.append(above[place] + 1 if ours == theirs else max(above[place + 1], row[-1]))
        assert _common_length(first, second) == row[-1]
