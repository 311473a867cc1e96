"""What the words around a number show about it."""

from __future__ import annotations

import re

from pipeline.languages.english.rules import Match, text_after, text_before

_COUNTED = re.compile(
    r"\s(?:men|women|people|children|feet|[a-z]+ed\s(?:men|people)"
    r"|(?!(?:was|has|is|as|his|this|its|thus|us|does|perhaps|shows|says|marks|seems)\b)[a-z]+[^\Ws]s)\b"
)
_NO_NOUN = (
    "an?|the|of|in|on|at|to|for|from|by|with|per|and|or|but|that|which|as|if|is|was|are|were|has|had|have|"
    "will|would|can|could|he|she|it|we|they|you|his|her|their|each|more|less|away|ago|back|apart|up|down|off|"
    "out|over|under|above|below|between|into|across|along|before|after|behind|beyond|left|later|"
    "(?:nor|sou)th|east|west|f[au]rther|home|paid|spent|due|took|went|came"
)
_NOUN = re.compile(rf" (?!(?:{_NO_NOUN})\b)([a-z]+|[A-Z]-[a-z]+)")
_COME_IN_SIZES = re.compile("(?:bill|note|coin|bag|bottle|tin|pack|round|interval|ticket)s?|cans|film|lens")
# In "a further 5 km", the article belongs to the amount.
_ARTICLE = re.compile(
    rf"\b[Aa]n? (?:(?!(?:{_NO_NOUN}|good|mere|full|extra|additional|whopping|estimated)\b)[a-z]+ )?$"
)
_DETERMINER = re.compile(r"(?i)\b(?:the|this|his|its|my|our|your|their|each|every|two|three|four|five|six) $")


def counts_things(match: Match) -> bool:
    """Whether a plural follows."""
    return _COUNTED.match(text_after(match)) is not None


def describes_a_noun(match: Match) -> bool:
    """Then the unit is singular: "a five dollar bill", "the ten mile walk"."""
    noun, before = _NOUN.match(text_after(match)), text_before(match)
    if not noun or _COME_IN_SIZES.fullmatch(noun[1]):
        return noun is not None
    if before.lower().endswith((" a ", " an ")) or before.lower() in ("a ", "an "):
        return True
    is_verb = noun[1].endswith(("ed", "ing", "ly"))
    return not is_verb and bool(_ARTICLE.search(before) or _DETERMINER.search(before))
