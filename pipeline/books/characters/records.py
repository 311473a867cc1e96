"""What the search for speakers is given, and what it finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from pipeline.books.dialogue import Span

Gender: TypeAlias = Literal["female", "male"]
Place: TypeAlias = tuple[int, int]
"""Of a quotation: its paragraph's number, and its own number there."""

NARRATOR = "Narrator"
"""Who says "I", until the others are heard to use a name."""


class Paragraph(NamedTuple):
    text: str
    speeches: list[Span]
    opens_scene: bool = False

    def narration(self) -> list[Span]:
        """What lies before, between and after the speeches. Some may be empty."""
        edges = [0, *(edge for span in self.speeches for edge in span), len(self.text)]
        return list(zip(edges[::2], edges[1::2], strict=True))


@dataclass(eq=False)
class Character:
    name: str
    names: list[str] = field(default_factory=list)
    """All that the book calls them, the commonest first."""
    gender: Gender | None = None
    narrates: bool = False


STRANGERS = (Character("", gender="female"), Character("", gender="male"))
"""They stand for everyone who has no name."""


class Guess(NamedTuple):
    character: Character | None
    is_sure: bool = False
