"""What the spoken forms of all languages but English share. docs/spoken-forms.md says what is read."""

import importlib

from pipeline.languages import Say


def read_by(package: str) -> Say:
    """The rules in the package's `spoken.py`, which are loaded when a text first needs them."""

    def say(text: str, *, heading: bool = False) -> str:
        return importlib.import_module(f"{package}.spoken").READER.say(text, heading=heading)

    return say
