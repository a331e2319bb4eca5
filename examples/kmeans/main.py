"""Clusters points that are spread over the workers of a Dask cluster."""

import argparse
from typing import Any

import kmeans
import numpy as np
from distributed import Client, Future

CLUSTERS = 4
MOST_ROUNDS = 50


def load_part(number: int, size: int) -> kmeans.Array[np.float32]:
    """Runs on a worker, where the points then stay. Read your own data here; this makes up four blobs."""
    random = np.random.default_rng(number)
    blobs = np.array([[-10, 0, 0], [0, 10, 0], [10, 0, 5], [20, 20, 20]])
    return kmeans.Array(random.choice(blobs, size) + random.normal(size=(size, 3)), np.float32)


def first_centres(client: Client, parts: list["Future[Any]"]) -> list[list[float]]:
    """Starts from any point, and adds the one farthest from those so far."""
    centres = [client.submit(lambda points: points[0].tolist(), parts[0]).result()]
    while len(centres) < CLUSTERS:
        candidates = client.gather(client.map(kmeans.farthest, parts, centres=centres))
        point, _ = max(candidates, key=lambda candidate: candidate[1])
        centres.append(point.tolist())
    return centres


def total(client: Client, tallies: list["Future[Any]"]) -> "Future[Any]":
    """Merges tallies in pairs, on the workers."""
    if len(tallies) == 1:
        return tallies[0]
    half = len(tallies) // 2
    merged: Future[Any] = client.submit(kmeans.merge, total(client, tallies[:half]), total(client, tallies[half:]))
    return merged


def connect(scheduler: str | None) -> Client:
    """A client of that scheduler, or else of two new processes that only this machine can reach."""
    if scheduler:
        return Client(scheduler)
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=no_dashboard)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scheduler", help="the address of a running cluster, instead of two local processes")
    parser.add_argument("--parts", type=int, default=8)
    parser.add_argument("--points", type=int, default=1_000_000, help="in each part")
    options = parser.parse_args()

    with connect(options.scheduler) as client:
        parts = client.map(load_part, range(options.parts), size=options.points)
        centres = kmeans.Array(first_centres(client, parts), np.float64)
        for _ in range(MOST_ROUNDS):
            tally = total(client, client.map(kmeans.assign, parts, centres=centres)).result()
            clusters = kmeans.recentre(centres, tally)
            if np.allclose(clusters.centre, centres):
                break
            centres = clusters.centre

    frame = kmeans.futhark.to_pandas(clusters)
    frame["centre"] = [centre.round(1) + 0.0 for centre in frame["centre"]]
    print(frame.round(2).to_string())


if __name__ == "__main__":
    main()
