"""The example that fits a simulation to data."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

MAIN = Path(__file__).parents[3] / "examples/bounce/main.py"


def test_it_finds_the_material_and_plots_the_fit(tmp_path):
    said = subprocess.check_output([sys.executable, MAIN, "--plot", tmp_path / "fit.png"], text=True)
    found = re.findall(r": (\S+) \(truly (\S+)\)", said)
    assert len(found) == 3
    assert all(float(fitted) == pytest.approx(float(truth), rel=0.1) for fitted, truth in found), said
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
