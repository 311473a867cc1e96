"""Japanese with its numbers in kanji, which leaves a counter's sound changes to the model."""

from __future__ import annotations

import re

from pipeline.languages.spoken.east_asian import EastAsian
from pipeline.languages.spoken.reader import Match, Rule
from pipeline.languages.spoken.symbols import table

_ERAS = table("R=令和; H=平成; S=昭和; T=大正; M=明治")
_WEEKDAYS = re.compile(r"(?<=[0-9]日)[(（]([月火水木金土日](?:[・〜～~][月火水木金土日祝]){0,6}|祝)[)）]")
_RANGE = re.compile(
    "(?<=[0-9])[〜～~](?=[一-龥]{1,3}[0-9])|(?<=[0-9][年月日時分])-(?=[0-9])|(?<=[年月日時分旬紀代期頃半円人歳])[〜～~](?=[一-龥]{0,3}[0-9])"
)


class Japanese(EastAsian):
    code, country, scales = "ja", "jp", "百千万億兆"
    signs = table("""
        +=プラス; −=マイナス; ×=かける; ==イコール; .=ドット; @=アット; /=スラッシュ; :=コロン; -=ハイフン;
        _=アンダーバー
    """)
    words = table("""
        point=点; to=から; and=と; root=ルート; fraction={}分の{}; per={}毎{}; date={}年{}月{}日; hour={}時;
        minute={}分; second={}秒
    """)
    unit_names = table("temperature-celsius={}度")
    money = table("JPY=円; USD=ドル; GBP=ポンド; KRW=ウォン; CNY=元")

    def prepare(self, text: str, heading: bool) -> str:
        text = _WEEKDAYS.sub(_weekdays, super().prepare(text, heading))
        text = re.sub(r"(?<![A-Za-z.])([RHSTM])(?:\.([0-9]{1,2})(?![0-9.])年?|([0-9]{1,2})年)", _era, text)
        text = re.sub("(?<=[0-9])・(?=[0-9]{1,2}%)", ".", text)  # A newspaper's decimal point.
        return _RANGE.sub("から", text)

    def rules(self) -> list[Rule]:
        return [(r"(?<=〒)[0-9]{3}-[0-9]{4}", self._telephone), *super().rules()]

    def spell(self, value: int, form: str = "numbering") -> str:
        return (
            re.sub("^千(?=[^万億兆]*[万億兆])|(?<=[億兆])千(?=[万億])", "一千", super().spell(value))
            if value
            else "零"
        )

    def serial(self, written: str) -> str:
        return self.digits(written).replace("零", "ゼロ")


def _weekdays(match: Match) -> str:
    return "".join(
        {"・": "", "祝": "祝日"}.get(char, "から" if char in "〜～~" else f"{char}曜日") for char in match[1]
    )


def _era(match: Match) -> str:
    year = int(match[2] or match[3])
    return f"{_ERAS[match[1]]}{'元' if year == 1 else year}年"


READER = Japanese()
