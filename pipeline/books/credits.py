"""The opening and closing credits that shops ask for, as rows of the plan."""

from __future__ import annotations

import re

from pipeline.books.book import has_words
from pipeline.books.options import PlanOptions
from pipeline.errors import Refusal
from pipeline.manifest.row import CLOSING_CREDITS, OPENING_CREDITS

_FIELD = re.compile(r"\{([^{}]*)\}")
_ENGLISH = {
    OPENING_CREDITS: ("{title}.", "Written by {author}.", "Narrated by a synthetic voice."),
    CLOSING_CREDITS: (
        *("This has been {title}.", "Written by {author}."),
        *("Narrated by a synthetic voice.", "The end."),
    ),
}


def credits_of(options: PlanOptions, *, title: str, author: str | None, language: str) -> dict[str, str]:
    """The texts by their rows' `kind`; none unless they were asked for."""
    own = {OPENING_CREDITS: options.opening_credits, CLOSING_CREDITS: options.closing_credits}
    if not (any(own.values()) if options.credits is None else options.credits):
        return {}
    texts = {}
    for kind, template in own.items():
        flag = f"--{kind.replace(' ', '-')}"
        if template is None and language != "en":
            raise Refusal(f"Quire's own credits are in English. Give this book's with {flag}.")
        template = template or " ".join(part for part in _ENGLISH[kind] if author or "{author}" not in part)
        texts[kind] = _filled(template, {"title": title, "author": author}, flag)
    return texts


def _filled(template: str, fields: dict[str, str | None], flag: str) -> str:
    for name in _FIELD.findall(template):
        if name not in fields:
            raise Refusal(f"{flag} may hold {{title}} and {{author}}, but not {{{name}}}.")
        if not fields[name]:
            raise Refusal(f"{flag} holds {{{name}}}, and the book names none. Write it out.")
    text = " ".join(_FIELD.sub(lambda field: fields[field[1]] or "", template).split())
    if not has_words(text):
        raise Refusal(f"{flag} has no words.")
    return re.sub(r"([?!]|(?<!\.)\.)\.(?!\.)", r"\1", text)  # A title may end in a stop of its own.
