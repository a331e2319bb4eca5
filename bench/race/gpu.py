#!/usr/bin/env python3
"""Races the bundled compiler's kernels against upstream's on one GPU, and fails if a target is missed.

It prints the speed-up of each program in bench/programs, and then the bandwidth of those in bench/bandwidth as a share
of that of the driver's own copy. `gpu_workloads.py` has the sizes, and `gpu_speed.py` says how each is measured. This
needs Linux, upstream's Futhark 0.25, the back end's toolkit and a device that does nothing else.
"""

import argparse
import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import gpu_device
import gpu_speed
import options
import report
from gpu_device import Device
from gpu_speed import Seconds
from gpu_workloads import LEAST_SIZE, PROGRAMS, STREAM_BYTES, STREAMS, Stream, Workload
from tools import Failure

WORKLOADS = [*PROGRAMS, *(stream.workload for stream in STREAMS)]


def report_speed(programs: Sequence[Workload], times: dict[str, Seconds], scale: float, need: float) -> Iterator[str]:
    ratios = {it.name: times[it.name].upstream / times[it.name].ours for it in programs}
    rows = [["Program", "Arguments", "Upstream, ms", "Ours, ms", "Speed-up"]]
    for it in programs:
        milliseconds = (f"{seconds * 1000:.3f}" for seconds in (times[it.name].upstream, times[it.name].ours))
        rows.append([it.name, f"`{it.scaled_arguments(scale)}`", *milliseconds, f"**{ratios[it.name]:.2f}**"])
    means = {report.MEAN: list(ratios.values())}
    # A sequential program can win by so much, on the host, that it would hide slow kernels.
    parallel = [ratios[it.name] for it in programs if it.is_parallel]
    if 0 < len(parallel) < len(programs):
        means[f"{report.MEAN} of the parallel ones"] = parallel
    for label, each in means.items():
        mean = statistics.geometric_mean(each)
        rows.append([label, "", "", "", f"**{mean:.2f}**"])
        if mean < need:
            yield f"{label}: a speed-up of {mean:.2f} is under {need:g}"
    print(f"\n{report.markdown(rows)}")


def report_bandwidth(
    streams: Sequence[Stream], times: dict[str, Seconds], scale: float, device: Device, need: float
) -> Iterator[str]:
    rows = [["Operation", "Elements", "Upstream, GB/s", "Of the copy", "Ours, GB/s", "Of the copy"]]
    for stream in streams:
        name, size = stream.workload.name, stream.workload.size(scale)
        theirs, ours = (size * stream.bytes_each / seconds for seconds in (times[name].upstream, times[name].ours))
        their_share, our_share = (100 * rate / device.copy_bytes_per_second for rate in (theirs, ours))
        cells = [f"{theirs / 1e9:.1f}", f"{their_share:.1f}%", f"{ours / 1e9:.1f}", f"**{our_share:.1f}%**"]
        rows.append([name, str(size), *cells])
        if our_share < need:
            yield f"{name}: {our_share:.1f}% of the copy's bandwidth is under {need:g}%"
    print(f"\n{report.markdown(rows)}")


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=["cuda", "opencl"], default="cuda", help="default: cuda")
    parser.add_argument("--scale", type=float, default=1, help="the share of the full work to do, such as 0.001")
    parser.add_argument("--need", type=float, default=1, help="the geometric mean of speed-ups to reach (default: 1)")
    parser.add_argument("--bandwidth", type=float, default=80, help="the percentage of a copy's to reach (default: 80)")
    options.add_common(parser)
    args = parser.parse_args()
    if not 0 < args.scale <= 1:
        parser.error("--scale must be above 0, and at most 1")
    names = [it.name for it in WORKLOADS]
    if unknown := sorted(set(args.only or ()) - set(names)):
        parser.error(f"there is no {', '.join(unknown)}; choose from {', '.join(names)}")
    return args


def main() -> int:
    args = parse()
    chosen = [it for it in WORKLOADS if not args.only or it.name in args.only]
    with tempfile.TemporaryDirectory() as scratch:
        device = gpu_device.find(args.backend, max(LEAST_SIZE, round(STREAM_BYTES * args.scale)), Path(scratch))
        print(f"{device.name}, through `{device.backend}`, copies at {device.copy_bytes_per_second / 1e9:.1f} GB/s.")
        sys.stdout.flush()
        times = gpu_speed.measure(options.compilers(args), device, chosen, args.scale, Path(scratch))
    misses = [f"{it.name}: it failed, or its results differ" for it in chosen if it.name not in times]
    if programs := [it for it in PROGRAMS if it.name in times]:
        misses += report_speed(programs, times, args.scale, args.need)
    if streams := [it for it in STREAMS if it.workload.name in times]:
        misses += report_bandwidth(streams, times, args.scale, device, args.bandwidth)
    return report.verdict(misses)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failure as failure:
        sys.exit(f"error: {failure}")
