"""Declaring a setting, and the class that holds settings."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pipeline.errors import Refusal
from pipeline.settings.kinds import Unmet, checked, kind_of

REQUIRED: Any = dataclasses.MISSING


def setting(help: str | None, default: Any = None, **more: Any) -> Any:
    """A field of a `Settings` class. Without `help` it gets no flag. `more` is its metadata, and may hold:

    - the limits `above`, `least` and `most`;
    - `path=True`, for a path that a job file gives relative to itself;
    - `metavar`, `short` ("-o"), and `flag`, where that is not the field's name;
    - marks of the class's own.
    """
    return dataclasses.field(default=default, metadata={"help": help, **more})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Checks each field against its annotation and limits. None stands for a field's default."""

    blank_is_unset: ClassVar[bool] = False
    """Whether an empty text stands for the default too, or is refused."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            is_unset = value is None or (self.blank_is_unset and isinstance(value, str) and not value.strip())
            try:
                if is_unset and field.default is not REQUIRED:
                    value = field.default
                else:
                    value = checked(value, kind_of(type(self), field.name), field.metadata)
            except Unmet as wanted:
                raise Refusal(f"{field.name.replace('_', '-')} must be {wanted}, not {value!r}.") from None
            object.__setattr__(self, field.name, value)
        self.check_together()

    def check_together(self) -> None:
        """Raises Refusal where values that are each valid do not go together."""

    @classmethod
    def from_table(cls, table: Mapping[str, Any], *, resolve: Callable[[str], str] | None = None) -> Self:
        """Takes `top-k` for `top_k`, as the flag is spelt. Each path goes through `resolve`."""
        fields = {field.name: field for field in dataclasses.fields(cls)}
        values = {}
        for key, value in table.items():
            if (name := key.replace("-", "_")) not in fields:
                raise Refusal(f"There is no setting {key!r}.{suggestion(name, fields)}")
            if name in values:
                raise Refusal(f"The setting {key!r} is given twice.")
            is_path = fields[name].metadata.get("path") and isinstance(value, str) and value.strip()
            values[name] = resolve(value) if resolve and is_path else value
        for name, field in fields.items():
            if field.default is REQUIRED and name not in values:
                raise Refusal(f"The setting `{name}` is missing.")
        return cls(**values)

    def given(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in dataclasses.fields(self))
        return {field.name: value for field, value in values if value != field.default}


def suggestion(name: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.casefold(), list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
