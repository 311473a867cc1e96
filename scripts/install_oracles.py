#!/usr/bin/env python3
"""Installs the makers' packages, which the parity tests compare with, each into a folder of its own."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts import oracles

if __name__ == "__main__":
    for name in sys.argv[1:] or oracles.FOR_TESTS:
        if name not in oracles.PACKAGES:
            sys.exit(f"{__doc__}\nName none, or any of: {', '.join(oracles.PACKAGES)}.")
        oracles.install(name)
