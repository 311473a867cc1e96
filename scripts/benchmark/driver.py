"""One run in a process of its own, which saves its summary: `python -m … SETTINGS_JSON OUTPUT`."""

import json
import logging
import pickle
import sys
from pathlib import Path

from pipeline.run import RunSettings, run

if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    summary = run(RunSettings(**json.loads(sys.argv[1])))
    Path(sys.argv[2]).write_bytes(pickle.dumps(summary))
