"""One declaration a setting: a field gives the Python argument, its check, the job-file key and the flag.

@dataclass(frozen=True, kw_only=True)
class PaintSettings(Settings):
    out: str = setting("Where to write.", REQUIRED, short="-o", metavar="DIR", path=True)
    coats: int = setting("Layers of paint.", 2, least=1)

PaintSettings(out="wall", coats=3)                       # Python
PaintSettings.from_table(table, resolve=...)             # a job file's table
@flags(PaintSettings)  ...  PaintSettings(**values)      # a click command; see `pipeline.settings.flags`
"""

from pipeline.settings.base import REQUIRED, Settings, setting, suggestion

__all__ = ["REQUIRED", "Settings", "setting", "suggestion"]
