"""The `pipeline` program on the stand-in engine: `python -m scripts.stand_in SETTINGS_JSON run …`."""

import json
import sys

from pipeline.cli import main
from scripts.stand_in.engine import StandIn

main(sys.argv[2:], "pipeline", obj={"load_engine": StandIn(**json.loads(sys.argv[1]))})
