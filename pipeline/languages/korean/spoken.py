"""Korean as a reader says it. The counter after a number chooses between its two sets of numerals."""

from __future__ import annotations

import re

from pipeline.languages.spoken.east_asian import EastAsian
from pipeline.languages.spoken.reader import Match, Place, Rule
from pipeline.languages.spoken.symbols import table

_WORD_ENDS = "(?![가-힣])|[이가은는을를의에와과도만씩쯤째로으뿐까부밖나입였인당간짜중반경마정]"
_NATIVE = re.compile(
    " ?(?:번째|시간|(?:개(?!국)|명|마리|살|시|잔|병|달|가지|사람|자리|곳|군데|벌|켤레|그루|송이|척|채|"
    "배|차례|그릇|"
    f"자루|바퀴|걸음|마디|통|봉지|상자|곡|건|칸|줄|쌍|끼|발|방울|조각|숟가락|컵|팀|골|경기)(?={_WORD_ENDS}))"
)
# 3장 is three sheets, or chapter three.
_EITHER = re.compile(f" ?(?:번|장|대|권|편|부)(?={_WORD_ENDS})")
# A native numeral cannot stand without its counter: 두 명에서 세 명.
_COUNTED_RANGE = re.compile(rf"(?<![0-9.,])([0-9]{{1,2}}) ?[-–~〜～] ?(?=[0-9]{{1,3}}({_NATIVE.pattern}))")
# An event that is named by its date: 6·25, 3·1 운동.
_EVENT = r"(1[0-2]|[1-9])(?:·|\.(?=[0-9]+ ?(?:전쟁|운동|혁명|사변|사건|민주|광복|절)))([1-9][0-9]?)(?![0-9·])"
_AFTER_A_VOWEL = table("이=가; 은=는; 을=를; 과=와")
_AFTER_A_CONSONANT = {vowel: consonant for consonant, vowel in _AFTER_A_VOWEL.items()}
_WEEKDAYS = re.compile(r"(?<=[0-9]일) ?\(([월화수목금토일])(?:[〜~]([월화수목금토일]))?\)")


class Korean(EastAsian):
    code, country, scales = "ko", "kr", "백천만억조"
    space = " "
    after_a_quantity = r"(?P<particle>(?:[이가은는을를]|(?<![0-9])[과와])\b)?"
    signs = table("""
        +=플러스; −=마이너스; ×=곱하기; ==는; .=닷; @=골뱅이; /=슬래시; :=콜론; -=하이픈; _=언더바
    """)
    words = table("""
        point=점; and=과; root=루트; fraction={}분의 {}; per={1}당 {0}; date={}년 {}월 {}일; hour={}시
    """) | {"to": "에서 ", "minute": " {}분", "second": " {}초"}
    unit_names = table(
        "concentr-percent={}퍼센트; concentr-permille={}퍼밀; angle-degree|temperature-celsius={}도"
    )
    money = table("KRW=원; USD=달러; JPY=엔; GBP=파운드; CNY=위안")

    def prepare(self, text: str, heading: bool) -> str:
        text = _WEEKDAYS.sub(_weekdays, super().prepare(text, heading))
        text = re.sub("(?<=[0-9][년월일시분])[-〜～~](?=[0-9])|(?<=요일)[〜～~](?=[0-9])", "부터 ", text)
        text = re.sub("(?<=[0-9][년월일시분])(?=[0-9])", " ", text)
        text = _COUNTED_RANGE.sub(r"\1\2에서 ", text)
        return re.sub(r"^([0-9]{1,3}) ?([장권편부])\b", r"제\1\2", text) if heading else text

    def rules(self) -> list[Rule]:
        return [
            (r"(?:0?6|10)월", lambda match: "시월" if match[0] == "10월" else "유월"),
            (r"1 ?번째", lambda match: "첫 번째"),
            (_EVENT, lambda match: self.spell(int(match[1])) + self.digits(match[2])),
            (r"11[29](?=에 (?:전화|신고)|를 (?:불|부르)| ?구[급조])", lambda match: self.digits(match[0])),
            self.score(" 대 "),
            *super().rules(),
        ]

    def spell(self, value: int, form: str = "numbering") -> str:
        return re.sub("^일만", "만", super().spell(value)) if value else "영"

    def serial(self, written: str) -> str:
        return self.digits(written).replace("영", "공")

    def numeral(self, value: int, place: Place) -> str | None:
        if (
            value > 99
            and re.search("(?:번호|자리)[는은가:]? $", place.before)
            and not place.after[:1].isalpha()
        ):
            return self.serial(str(value))
        if re.search(r"\b제 ?$", place.before) or not 0 < value < 100:
            return self.spell(value)
        if _NATIVE.match(place.after) and not (value > 12 and re.match(" ?시(?!간)", place.after)):
            return super().spell(value, "cardinal-native-attributive") + " " * (place.after[0] != " ")
        return None if _EITHER.match(place.after) and value < 20 else self.spell(value)

    def quantity(self, match: Match) -> str:
        """A fraction or a price ends on another word than it is written with, so its particle may change."""
        said, particle = super().quantity(match), match["particle"]
        if not particle or said == match[0]:
            return said
        is_open = (ord(said[-1]) - ord("가")) % 28 == 0
        return said + (_AFTER_A_VOWEL if is_open else _AFTER_A_CONSONANT).get(particle, particle)

    def signed(self, match: Match, said: str) -> str:
        return super().signed(match, " " * bool(match["sign"]) + said)


def _weekdays(match: Match) -> str:
    return " " + "부터 ".join(f"{day}요일" for day in match.groups() if day)


READER = Korean()
