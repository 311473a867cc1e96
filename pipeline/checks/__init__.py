"""Is this take good? Importing this package does not import torch."""

from pipeline.checks.checker import Checker
from pipeline.checks.settings import CheckSettings
from pipeline.checks.take import Take
from pipeline.checks.verdict import VERDICT_FIELDS, Verdict

__all__ = ["VERDICT_FIELDS", "CheckSettings", "Checker", "Take", "Verdict"]
