"""No result changes when the code does. `TIER_SEED` picks other calls."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from bindgen_fut import ProgramError, load

PROGRAM = Path(__file__).with_name("tiers.fut")
SEED = int(os.environ.get("TIER_SEED", "17"))
ENTRIES = ["sums", "bins", "gradient", "pick", "step"]
# The options of each caller's context. The last two callers share theirs.
OPTIONS: list[dict[str, Any]] = [{"threads": 1}, {"threads": 3, "tuning_params": {"levels": 9}, "profiling": True}]
CALLERS = [0, 1, 1]

Call = tuple[str, list[Any]]


def instruction_sets() -> list[str]:
    flags = set(Path("/proc/cpuinfo").read_text().split())
    return ["baseline", *(name for name, flag in [("avx2", "avx2"), ("avx512", "avx512vl")] if flag in flags)]


def random_call(random: np.random.Generator, entry: str) -> Call:
    n = int(random.choice([random.integers(0, 70), random.integers(70, 2000), random.integers(50_000, 90_000)]))

    def floats(*shape: int) -> Any:
        return random.normal(size=shape).astype(np.float32)

    width = int(random.integers(1, 40))
    arguments: dict[str, Callable[[], list[Any]]] = {
        "sums": lambda: [floats(n)],
        "bins": lambda: [random.integers(-1, 38, n), floats(n)],
        "gradient": lambda: [floats(n // 8, width), floats(width)],
        "pick": lambda: [random.integers(0, random.choice([5000, 5000, 5100]), n), random.uniform(-1.5, 3)],
        "step": lambda: [floats(n)],
    }
    return entry, arguments[entry]()


def bits(context: Any, entry: str, arguments: list[Any]) -> object:
    try:
        if entry == "step":
            return context.step(context.start(*arguments)).to_bytes()
        result = getattr(context, entry)(*arguments)
    except ProgramError as error:
        return str(error)
    return [np.asarray(part).tobytes() for part in (result if isinstance(result, tuple) else [result])]


@pytest.mark.parametrize("instruction_set", instruction_sets())
def test_calls_on_several_threads_give_the_same_bits(instruction_set: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("BINDGEN_FUT_JIT_ONLY", "0")
    monkeypatch.setenv("BINDGEN_FUT_INSTRUCTION_SET", instruction_set)
    # A program that is still loaded would keep its instruction set.
    source = f"{PROGRAM.read_text()}-- {instruction_set}"
    fixed, moving = load(source=source, backend="jit"), load(source=source)
    random = np.random.default_rng(SEED)
    calls = [random_call(random, entry) for entry in ENTRIES * 12]
    calls += [("pick", [np.arange(4990, 5010), 1.0]), ("pick", [[7], -2.0])]
    expected = [[bits(context, *call) for call in calls] for context in [fixed.Context(**it) for it in OPTIONS]]
    assert "out of bounds" in str(expected[0][-2]) and "x > -1" in str(expected[0][-1])

    contexts = [moving.Context(**it) for it in OPTIONS]
    samples = random.normal(size=1000).astype(np.float32)
    state, array = contexts[0].step(contexts[0].start(samples)), contexts[0].sums(samples)[2]
    assert {tier.name for tier in moving.futhark.tiers().values()} == {"jit"}
    has_moved = threading.Event()

    def keep_calling(caller: int) -> None:
        own, which = np.random.default_rng([SEED, caller]), CALLERS[caller]
        while not has_moved.is_set():
            at = int(own.integers(len(calls)))
            assert bits(contexts[which], *calls[at]) == expected[which][at], f"call {at} of {calls[at][0]}"
            # The C compiler needs some of the processor too.
            time.sleep(own.uniform(0, 0.004))
        assert [bits(contexts[which], *call) for call in calls] == expected[which]

    with ThreadPoolExecutor(len(CALLERS)) as pool:
        callers = [pool.submit(keep_calling, caller) for caller in range(len(CALLERS))]
        try:
            assert moving.futhark.wait_for_c(*ENTRIES), moving.futhark.tiers()
        finally:
            has_moved.set()
        for caller in callers:
            caller.result()

    assert {moving.futhark.tiers()[entry].name for entry in ENTRIES} == {"c"}
    plain = fixed.Context(**OPTIONS[0])
    assert moving.step(state).to_bytes() == plain.step(plain.step(plain.start(samples))).to_bytes()
    assert bits(contexts[0], "sums", [array]) == bits(plain, "sums", [plain.sums(samples)[2]])
    contexts[1].report()
    contexts[1].sums(samples)
    assert '"provenance":"program.fut:' in contexts[1].report()
