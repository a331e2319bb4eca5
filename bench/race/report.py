"""Turns measurements into Markdown tables, and into a list of the targets that they miss."""

import statistics
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cost import Cost
from speed import Speed
from tools import BACKENDS

MEAN = "geometric mean"
TIMES_AS_FAST_TO_C = 10
# The same code can differ by this factor from run to run.
TIME_NOISE = 1.1
# So can resident memory by this much: Linux counts it in batches, and maps the pages of code in groups.
MEMORY_NOISE_MIB = 0.5


@dataclass(frozen=True)
class Result:
    """All that is known of one program. The costs are by back end."""

    name: str
    speed: Speed
    ours: dict[str, Cost]
    upstream: dict[str, Cost]


def speed_ups(results: Sequence[Result]) -> dict[str, dict[str, float]]:
    """By program and then by back end, with the mean last."""
    each = {r.name: {b: r.speed.upstream[b] / r.speed.ours[b] for b in BACKENDS} for r in results}
    return each | {MEAN: {b: statistics.geometric_mean(ratios[b] for ratios in each.values()) for b in BACKENDS}}


def tables(results: Sequence[Result]) -> str:
    ratios = speed_ups(results)
    speed = [["Program"]]
    cost = [["Program"]]
    for b in BACKENDS:
        speed[0] += [f"`{b}`: upstream, ms", "Ours, ms", "Speed-up"]
        cost[0] += [f"`{b}`: peak MiB", "To C, ms", "To object, s"]
    speed[0].append("Ours on 1 / 2 threads, ms")
    for r in results:
        speed.append([r.name])
        cost.append([r.name])
        for b in BACKENDS:
            speed[-1] += [f"{r.speed.upstream[b]:.3f}", f"{r.speed.ours[b]:.3f}", f"**{ratios[r.name][b]:.2f}**"]
            ours, theirs = r.ours[b], r.upstream[b]
            cost[-1] += [
                f"{ours.peak_mib:.1f} / {theirs.peak_mib:.1f}",
                f"{ours.seconds_to_c * 1000:.0f} / {theirs.seconds_to_c * 1000:.0f}",
                f"{ours.seconds_to_object:.2f} / {theirs.seconds_to_object:.2f}",
            ]
        speed[-1].append(f"{r.speed.one_thread:.3f} / {r.speed.two_threads:.3f}")
    speed.append([MEAN, *(cell for b in BACKENDS for cell in ("", "", f"**{ratios[MEAN][b]:.2f}**")), ""])
    return f"{markdown(speed)}\n\nOurs / upstream's:\n\n{markdown(cost)}"


def markdown(rows: list[list[str]]) -> str:
    rule = ["---", *["--:"] * (len(rows[0]) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


def verdict(missed: Sequence[str]) -> int:
    """Says what was missed, below the tables, and gives the exit status."""
    sys.stdout.flush()
    for miss in missed:
        print(f"missed: {miss}", file=sys.stderr)
    return 1 if missed else 0


def misses(results: Sequence[Result], need: float, floor: float) -> Iterator[str]:
    for name, ratios in speed_ups(results).items():
        least = need if name == MEAN else floor
        for backend, ratio in ratios.items():
            if ratio < least:
                yield f"{name}, {backend}: a speed-up of {ratio:.2f} is under {least:g}"
    for r in results:
        if r.speed.two_threads > r.speed.one_thread * TIME_NOISE:
            yield f"{r.name}: two threads are slower than one"
        for backend in BACKENDS:
            ours, theirs = r.ours[backend], r.upstream[backend]
            if ours.peak_mib > theirs.peak_mib + MEMORY_NOISE_MIB:
                yield f"{r.name}, {backend}: peak memory is over upstream's"
            if ours.seconds_to_c * TIMES_AS_FAST_TO_C > theirs.seconds_to_c:
                yield f"{r.name}, {backend}: source to C is not {TIMES_AS_FAST_TO_C} times as fast as upstream's"
            if ours.seconds_to_object > theirs.seconds_to_object:
                yield f"{r.name}, {backend}: source to object file is slower than upstream's"
