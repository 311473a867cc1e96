"""Language names and codes, as people write them."""

from __future__ import annotations

import re

from engine.errors import RequestError

# ISO 639-1 code, English name, then ISO 639-2/3 codes and other names.
_TABLE = """
af afrikaans afr; am amharic amh; ar arabic ara arb; as assamese asm; az azerbaijani aze; ba bashkir bak;
be belarusian bel; bg bulgarian bul; bn bengali ben bangla; bo tibetan bod tib; br breton bre; bs bosnian bos;
ca catalan cat; cs czech ces cze; cy welsh cym wel; da danish dan; de german deu ger deutsch;
el greek ell gre; en english eng; eo esperanto epo; es spanish spa español castilian; et estonian est;
eu basque eus baq; fa persian fas per farsi; fi finnish fin; fo faroese fao; fr french fra fre français;
ga irish gle; gl galician glg; gu gujarati guj; ha hausa hau; he hebrew heb iw; hi hindi hin; hr croatian hrv;
ht haitian hat; hu hungarian hun; hy armenian hye arm; id indonesian ind; ig igbo ibo; is icelandic isl ice;
it italian ita italiano; ja japanese jpn 日本語; jv javanese jav; ka georgian kat geo; kk kazakh kaz;
km khmer khm; kn kannada kan; ko korean kor 한국어; ku kurdish kur; ky kyrgyz kir; la latin lat;
lb luxembourgish ltz; ln lingala lin; lo lao; lt lithuanian lit; lv latvian lav; mg malagasy mlg;
mi maori mri mao; mk macedonian mkd mac; ml malayalam mal; mn mongolian mon; mr marathi mar; ms malay msa may;
mt maltese mlt; my burmese mya bur; ne nepali nep; nl dutch nld dut; no norwegian nor nb nob; oc occitan oci;
pa punjabi pan; pl polish pol; ps pashto pus; pt portuguese por português; ro romanian ron rum;
ru russian rus русский; sa sanskrit san; sd sindhi snd; si sinhala sin; sk slovak slk slo; sl slovenian slv;
sn shona sna; so somali som; sq albanian sqi alb; sr serbian srp; su sundanese sun; sv swedish swe;
sw swahili swa; ta tamil tam; te telugu tel; tg tajik tgk; th thai tha; tk turkmen tuk; tl tagalog tgl;
tr turkish tur; tt tatar tat; uk ukrainian ukr; ur urdu urd; uz uzbek uzb; vi vietnamese vie; xh xhosa xho;
yi yiddish yid; yo yoruba yor; yue cantonese; zh chinese zho chi cmn mandarin 中文; zu zulu zul
"""
_ENTRIES = [entry.split() for entry in _TABLE.split(";")]
_CODES = {spelling: entry[0] for entry in _ENTRIES for spelling in entry}
_NAMES = {entry[0]: entry[1] for entry in _ENTRIES}
_UNSTATED = {"", "auto", "und", "mul"}
_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{1,8})*")


def language_code(value: str | None) -> str | None:
    """The short code (`en`) of a name or tag, or None for `auto`.

    A code outside the table is kept, since OmniVoice speaks hundreds; an unknown name is refused.
    """
    spelling = (value or "").strip().lower()
    if spelling in _UNSTATED:
        return None
    if spelling in _CODES:
        return _CODES[spelling]
    if tag := _TAG.fullmatch(spelling):
        return _CODES.get(tag[1], tag[1])
    raise RequestError(
        f"Unknown language {value!r}. Use an English name, a code such as en or pt-BR, or auto."
    )


def language_name(value: str | None) -> str:
    """The lower-case English name, `auto`, or the code where the table has no name."""
    code = language_code(value)
    return "auto" if code is None else _NAMES.get(code, code)
