"""What a `skip` cell may say."""

from enum import StrEnum


class Skip(StrEnum):
    """Why a row is not spoken. The values are stored in manifests."""

    CODE = "code"
    CONTENTS = "contents"
    CREDITS = "credits"
    HIDDEN = "hidden"
    ILLUSTRATION = "illustration"
    INDEX = "index"
    LICENCE = "licence"
    LINE_NUMBER = "line number"
    METADATA = "metadata"
    NO_WORDS = "no words"
    NOT_IN_READING_ORDER = "not in reading order"
    NOTE = "note"
    NOTE_MARK = "note mark"
    PAGE_NUMBER = "page number"
    PAUSE = "pause"
    RUNNING_HEAD = "running head"


MARKED, EMPTY = "marked in the manifest", "empty text"
OWN_REASONS = frozenset({*Skip, MARKED, EMPTY})

# A spreadsheet saves a ticked box in its user's language.
_TRUE = """true yes y 1 1.0 wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz
    doğru adevărat истина істина αληθές αληθες αληθεσ cert egiazkoa ja oui sí si sì sim да 是 真 はい 참"""
_FALSE = """false no n 0 0.0 falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis yanlış
    yanliş fals ложь хибність ψευδές ψευδες ψευδεσ gezurra nein non não nee nej нет 否 假 いいえ 거짓"""
TRUE_WORDS, FALSE_WORDS = _TRUE.split(), _FALSE.split()
