"""Stands in for a generated package. The JSON file of the same name has the arguments of `load`."""

import json
import os
import sys
from pathlib import Path

import bindgen_fut

_loaded = bindgen_fut.load(**json.loads(Path(__file__).with_suffix(".json").read_text()))
if "WAIT_FOR_C" in os.environ:
    assert _loaded.futhark.wait_for_c(), _loaded.futhark.tiers()
globals().update({name: getattr(_loaded, name) for name in [*_loaded.__all__, "futhark"]}, __all__=_loaded.__all__)
sys.modules[f"{__name__}.futhark"] = _loaded.futhark
