"""The k-means example, and what it relies on, on clusters of local processes."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import kmeans
import numpy as np
import pytest
from dask.base import tokenize
from dask.sizeof import sizeof

EXAMPLE = Path(__file__).parents[2] / "examples/kmeans/main.py"


def test_the_example_finds_its_four_blobs():
    command = [sys.executable, EXAMPLE, "--parts", "5", "--points", "20000"]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=300, check=True).stdout
    rows = np.array(sorted([float(it) for it in re.findall(r"-?[\d.]+", line)[1:]] for line in output.splitlines()[1:]))
    assert rows[:, :3].tolist() == [[-10, 0, 0], [0, 10, 0], [10, 0, 5], [20, 20, 20]]
    assert rows[:, 3].sum() == 100_000
    assert np.allclose(rows[:, 4], np.sqrt(3), atol=0.05)


def test_handles_move_between_workers_and_errors_come_back():
    with runpy.run_path(str(EXAMPLE))["connect"](None) as client:
        one, other = client.nthreads()
        points = client.scatter(kmeans.Array([[1], [2], [9]], np.float32), workers=[one])
        tally = client.submit(kmeans.assign, points, [[0], [10]], workers=[other])
        twice = client.submit(kmeans.merge, tally, tally, workers=[one]).result()
        assert (twice.counts.tolist(), twice.sums.tolist()) == ([4, 2], [[6], [18]])
        with pytest.raises(kmeans.ProgramError, match="sizes"):
            client.submit(kmeans.assign, points, [[0, 0]]).result()


def test_dask_weighs_values_and_tells_them_apart():
    zeros, same, ones = (kmeans.Array(np.full((1000, 3), it, np.float32)) for it in (0, 0, 1))
    assert 12_000 <= sizeof(zeros) < 13_000
    assert tokenize(zeros) == tokenize(same) != tokenize(ones)
    assert tokenize(kmeans.assign) == tokenize(kmeans.assign) != tokenize(kmeans.merge)
