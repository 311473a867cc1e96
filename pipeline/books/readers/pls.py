"""Reads a W3C pronunciation lexicon (PLS)."""

from pipeline.books.readers.markup import Element, find_all, plain_text


def read_pls(root: Element) -> tuple[dict[str, str], int]:
    """Returns a pronunciation lexicon's aliases, and how many of its entries have none."""
    aliases, others = {}, 0
    for lexeme in find_all(root, "lexeme"):
        choices = sorted(find_all(lexeme, "alias"), key=lambda alias: alias.get("prefer") != "true")
        others += not choices
        for grapheme in find_all(lexeme, "grapheme") if choices else ():
            aliases[plain_text(grapheme)] = plain_text(choices[0])
    return aliases, others
