"""The record of a model family: all that the rest of Quire knows about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from engine.info import ModelInfo


class CodecKind(NamedTuple):
    name: str
    rate: float
    """Frames a second."""
    coder: str
    """`module:Class`, a `Coder` that is called with the files and a device."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Family:
    """What a checkpoint can do (voices, languages, columns, precisions, licence) is in its `ModelInfo`."""

    name: str
    """Recorded in a run folder. For `--model` it stands for the first published checkpoint."""
    engine: str
    """`module:Class`, imported only on loading. It is called with the files, the info and `EngineOptions`."""
    describe: Callable[[str, dict[str, Any]], ModelInfo]
    """From a checkpoint's name and config."""
    model_type: str | None = None
    """In its `config.json`, if that is not the name."""
    published: tuple[ModelInfo, ...] = ()
    """Checkpoints on the hub that can be described with no network."""
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each stands for one checkpoint, or for one for each kind of voice."""
    files: tuple[str, ...] = ("*.safetensors",)
    """Patterns that a whole download matches, the weights first."""
    hub_files: tuple[str, ...] = ()
    """What to download, where that is not `files`: a repository may hold the weights in many precisions."""
    suffix: str | None = None
    """Set where a checkpoint is not a folder but one file, with its config beside it in `FILE.json`."""
    locate: Callable[[str], tuple[str, str] | None] = lambda name: None
    """For a name that is not a repository's: the repository, and the config file in it."""
    packages: tuple[str, ...] = ()
    install: str | None = None
    """The command that installs the `packages`; None means torch's, which depends on the machine."""
    devices: tuple[str, ...] = ("cpu",)
    codec: CodecKind | None = None
    """Set where each `Speech` has `codes`."""
    small: bool = False
    """Whether memory allows a copy for each CPU core."""
    drifts: bool = False
    """Whether a long take goes astray, so that a run must speak a long row in pieces."""
    clone_defaults: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Request` that a new run gives to its clones, unless the user sets them."""
    tags: tuple[str, ...] = ()
    """What a text may hold that is not words, such as `[laughter]`."""
    invents_voices: Callable[[str], bool] = lambda name: False
    """Whether the checkpoint of this name makes up a new voice for each row that names none."""
