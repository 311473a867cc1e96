"""To add a dataset format, put a subclass of `Format` in a file here, whose name `--format` then takes."""

import importlib
import pkgutil

from pipeline.export.formats.base import Format

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

FORMATS = {format.__module__.rpartition(".")[2]: format for format in Format.__subclasses__()}
