"""Mandarin as a reader says it."""

from __future__ import annotations

import re

from pipeline.languages.spoken.east_asian import EastAsian
from pipeline.languages.spoken.reader import Match, Place, Rule
from pipeline.languages.spoken.symbols import CURRENCIES, table

_TAKES_LIANG = re.compile(
    " ?(?!年[级級]|分之|次方|[点點][0-9]+(?![0-9分]))[个個位名人只隻条條张張本件次天年周週岁歲点點倍种"
    "種家台辆輛部块塊元角毛斤米克吨噸杯瓶份"
    "套双雙对對场場项項座间間架艘枚颗顆支把片篇首句遍趟封所秒百千万萬亿億]| ?(?:小[时時]|分[钟鐘]|"
    "公[里斤顷頃]|[美欧歐]元|英[镑鎊里])"
)
_NAMES_SOMETHING = re.compile(
    "(?:电话|電話|手机|手機|号码|號碼|邮编|郵編|编号|編號|[拨撥]打|房[间間]|QQ)[号號码碼是为為:： ]{0,3}$"
)


def _is_an_emergency_call(value: int, place: Place) -> bool:
    return (
        value in (110, 119, 120)
        and place.before.endswith(("打", "打了"))
        and not _TAKES_LIANG.match(place.after)
    )


class Chinese(EastAsian):
    code, country, scales = "zh", "cn|tw", "百千万萬亿億"
    signs = table("+=加; −=减; ×=乘; ==等于; .=点; @=艾特; /=斜杠; :=冒号; -=横杠; _=下划线")
    words = table("""
        point=点; to=到; and=又; root=根号; fraction={}分之{}; per={}每{}; date={}年{}月{}日; hour={}点;
        minute={}分; second={}秒
    """)
    unit_names = table("concentr-percent=百分之{}; concentr-permille=千分之{}; duration-second={}秒")
    currencies = CURRENCIES | table("¥|￥|RMB=CNY")
    money = table("CNY=元")

    def prepare(self, text: str, heading: bool) -> str:
        text = re.sub("(?<=[0-9][年月日号號点點])[-–~～〜](?=[0-9])", "到", super().prepare(text, heading))
        return re.sub(r"(?<![0-9])([0-9]{1,4}) ?(?i:(b\.?c|a\.?d)\b\.?)", self._era, text)

    def rules(self) -> list[Rule]:
        return [
            (r"0[0-9](?=年)|1[3-9][0-9]{9}(?![0-9元人个個])", lambda match: self.digits(match[0])),
            self.score("比"),
            *super().rules(),
        ]

    def spell(self, value: int, form: str = "numbering") -> str:
        """CLDR leaves out the 零 after 亿, and has 兆 for what is mostly 万亿."""
        high, low = divmod(value, 10**8)
        if high and low:
            rest = re.sub("^十", "一十", self.spell(low))
            return self.spell(high * 10**8) + "零" * (low < 10**7) + rest
        if high:
            return ("两" if high == 2 else self.spell(high)) + "亿"
        return re.sub("^二(?=[千万])", "两", super().spell(value).replace("〇", "零"))

    def numeral(self, value: int, place: Place) -> str:
        if _NAMES_SOMETHING.search(place.before) and value > 99 and not _TAKES_LIANG.match(place.after):
            return self.digits(str(value))
        if value > 99 and (
            re.match("[号號]?房[间間]|室", place.after) or _is_an_emergency_call(value, place)
        ):
            return self.digits(str(value))
        if re.match(" ?年|[至到、和或与與及][0-9]{4}年", place.after) and self._is_year(value, place):
            return self.digits(str(value))
        if place.before.rstrip().endswith(("第", "之")):
            return self.spell(value).replace("两", "二")
        return "两" if value == 2 and _TAKES_LIANG.match(place.after) else self.spell(value)

    def signed(self, match: Match, said: str) -> str:
        return ("正" if match["sign"] == "+" else "负") + said if match["sign"] else said

    def _is_year(self, value: int, place: Place) -> bool:
        if re.search("[公西纪紀]元前?$", place.before.rstrip()):
            return value > 1000 and (value % 100 > 0 or "前" not in place.before[-2:])
        is_span = value % 100 == 0 and re.match(" ?年(?:[前来來多]|之久|以上|的?[历歷]史)", place.after)
        return 1000 < value < 2200 and not is_span

    def _era(self, match: Match) -> str:
        return f"公元{'前' * (match[2][0] in 'bB')}{match[1]}年"


READER = Chinese()
