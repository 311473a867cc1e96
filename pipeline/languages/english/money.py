"""Amounts of money."""

from __future__ import annotations

import re

from pipeline.languages.english.context import describes_a_noun
from pipeline.languages.english.numbers import NUMBER, count, forms, number
from pipeline.languages.english.rules import Match, Rules, any_of, pairs

SIGNS = pairs(
    "$=dollar, £=pound, €=euro, ¥=yen/yen, ₹=rupee, ₨=rupee, ₩=won/won, ₽=ruble, ₺=lira/lira, ₤=pound,"
    "₪=shekel, ₫=dong/dong, ₱=peso, ₦=naira/naira, ₴=hryvnia, ฿=baht/baht, ₿=bitcoin/bitcoin, ₣=franc,"
    "₡=colon/colones, ₸=tenge/tenge, ₵=cedi, ₭=kip/kip, ₮=tugrik, ₲=guarani, ₾=lari/lari, ₼=manat/manat,"
    "৳=taka/taka, ₧=peseta, ៛=riel, ₯=drachma"
)
SIGN = f"[{''.join(SIGNS)}]"
_CODES = pairs(
    "USD=dollar, GBP=pound, EUR=euro, JPY=yen/yen, INR=rupee, CHF=Swiss franc, CAD=Canadian dollar,"
    "AUD=Australian dollar, NZD=New Zealand dollar, HKD=Hong Kong dollar, SGD=Singapore dollar, RUB=ruble,"
    "CNY=yuan/yuan, RMB=yuan/yuan, KRW=won/won, BRL=real/reais, MXN=Mexican peso, ZAR=rand/rand,"
    "SEK=Swedish krona/Swedish kronor, NOK=Norwegian krone/Norwegian kroner, DKK=Danish krone/Danish kroner,"
    "PLN=zloty, BTC=bitcoin/bitcoin"
)
_PREFIXED = pairs(
    "US$=USD, A$=AUD, AU$=AUD, C$=CAD, CA$=CAD, NZ$=NZD, HK$=HKD, S$=SGD, R$=BRL, CN¥=CNY, Rs.=INR, Rs=INR"
)
_CURRENCIES = SIGNS | _CODES | {prefix: _CODES[code] for prefix, code in _PREFIXED.items()}
_HUNDREDTHS = pairs(
    "dollar=cent, euro=cent, pound=penny/pence, rupee=paisa/paise, ruble=kopeck, franc=centime"
)
_SCALES = pairs(
    "k=thousand, m=million, mm=million, mn=million, mln=million, mil=million, b=billion, bn=billion,"
    "bln=billion, t=trillion, tn=trillion, trn=trillion, thousand=thousand, million=million, billion=billion,"
    "trillion=trillion, hundred=hundred, lakh=lakh, crore=crore"
)
_SCALE = rf"[ -]?(?i:({any_of(_SCALES)}))\b(?:(?<=[a-z]{{3}})|(?!-[a-z]|['’]))"

RULES = Rules()
RULES.replace(rf"(?<={SIGN})\.(?=[0-9])", "0.")
RULES.replace(r"(€ ?[0-9]{1,3})\.([0-9]{3})\b(?! ?[mb])", r"\1,\2")
RULES.replace(r"(€ ?[0-9,]*[0-9]),([0-9]{2})\b", r"\1.\2")
RULES.replace(r"\b([0-9]+),([0-9]{2} ?€)", r"\1.\2")
RULES.replace(
    rf"(?<![\w.,])({NUMBER}(?: [mb]illion|[kKmM]|bn)?) ?({SIGN}|(?:{any_of(_CODES)})\b)(?! ?[0-9])", r"\2\1"
)
RULES.replace(r"\b([0-9]{1,2})s\.,? ([0-9]{1,2})d\b(?:\.(?= [a-z]|,))?", r"\1 shillings and \2 pence")
RULES.replace(r"\b([2-9]|1[1-9])s\.(?= [a-z]|,)", r"\1 shillings")
RULES.replace(r"\b([2-9]|1[01])d\.(?= (?:a|an|per|each|for)\b)", r"\1 pence")
RULES.replace(r"(?<![\w.,])([2-9]|[1-9][0-9])p\b(?!\.m)", r"\1 pence")


@RULES.rule(
    rf"((?<![A-Za-z])(?:{any_of([*_PREFIXED, *_CODES])})|{SIGN}) ?({NUMBER})"
    rf"(?:(?:{_SCALE})?(?:[–-]\1?| (?:to|[–-]) \1)({NUMBER}))?(?:{_SCALE})?"
    r"(?: (?:dollars|pounds|euros|USD)\b)?(?P<touches>(?=[^\W_]))?"
)
def _money(match: Match) -> str:
    one, many = forms(_CURRENCIES[match[1]])
    many = one if describes_a_noun(match) else many
    amounts = [(match[2], match[3]), (match[4], match[5])] if match[4] else [(match[2], match[5])]
    hundredth = _HUNDREDTHS.get(one.split()[-1])
    sizes = [re.sub(r"(?<=\.[0-9]{2})0+$", "", size) for size, _ in amounts]
    decimals = {len(size.partition(".")[2]) for size in sizes}
    if hundredth and not (match[3] or match[5]) and 0 < max(decimals) <= 2:
        said = " to ".join(_with_hundredths(size, (one, many), forms(hundredth)) for size in sizes)
    else:
        words = [
            f"{number(size)} {_SCALES[scale.lower()]}" if scale else number(size) for size, scale in amounts
        ]
        said = f"{' to '.join(words)} {one if words == ['one'] else many}"
    is_joined = match.string[: match.start()][-1:].isalnum()
    return " " * is_joined + said + " " * (match["touches"] is not None)


def _with_hundredths(size: str, whole_names: tuple[str, str], part_names: tuple[str, str]) -> str:
    whole, _, decimals = size.partition(".")
    hundredths = decimals.ljust(2, "0").lstrip("0")
    parts = [count(whole, *whole_names)] if whole.strip("0") or not hundredths else []
    return " and ".join([*parts, count(hundredths, *part_names)] if hundredths else parts)
