"""Edits, and when a module goes."""

import gc
import os
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from bindgen_fut import load


def edit(file):
    file.write_text(file.read_text().replace("a + b", "a + b + 100"))


def test_an_unchanged_program_has_one_module(sim, sim_file):
    assert load(sim_file) is sim and load(sim_file, safe=True) is not sim
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: load(source="entry one = 1i32"), range(8)))) == 1


def test_an_edit_gives_a_new_module_and_old_values_stay_valid(sim, sim_file):
    state, view = sim.start([1, 2]), np.asarray(sim.primes())
    edit(sim_file)
    new = load(sim_file)
    assert (sim.add(1, 2), new.add(1, 2), sim.step(state).rounds, view.tolist()) == (3, 103, 1, [2, 3, 5, 7])
    assert new.step(new.State.from_bytes(sim.start([1]).to_bytes())).rounds == 1


def test_an_edit_of_an_import_gives_a_new_module():
    modules = []
    for number in [1, 2]:
        Path("number.fut").write_text(f"def number = {number}i32")
        modules.append(load(source='import "number"\nentry get = number'))
    assert [module.get() for module in modules] == [1, 2]


def test_modules_of_one_name_refuse_each_others_values(sim, sim_file):
    edit(sim_file)
    new = load(sim_file)
    wrong = [(new.step, sim.start([1])), (new.norm, sim.Vec2(x=3, y=4)), (new.pull, sim.Force.Calm())]
    for function, value in [*wrong, (new.Context.primes, sim.Context())]:
        with pytest.raises(TypeError, match="of another module of that name"):
            function(value)


def test_a_value_or_a_function_outlives_its_module(sim_file):
    module = load(sim_file)
    state, step, view = module.start([1]), module.step, np.asarray(module.primes())
    del module
    gc.collect()
    assert step(state).samples.tolist() == [2]
    del state, step
    gc.collect()
    assert view.tolist() == [2, 3, 5, 7]


def test_a_dropped_module_frees_its_threads_even_if_it_holds_its_own_values(sim_file):
    def threads():
        return set(os.listdir("/proc/self/task"))

    before, module = threads(), load(sim_file)
    module.kept = context, _ = module.Context(threads=3), module.spawn(3)
    context.total(np.ones(1 << 22, np.int32))
    assert len(threads() - before) >= 2
    gone = weakref.ref(module)
    del module, context, _
    gc.collect()
    assert gone() is None
    # A thread that has been joined is listed for a moment longer.
    for _ in range(1000):
        if threads() <= before:
            break
        time.sleep(0.01)
    assert threads() <= before


def test_dropped_modules_do_not_wait_for_a_full_collection():
    # As in a process with so many objects that a full collection is rare.
    thresholds = gc.get_threshold()
    gc.set_threshold(10**9)
    try:
        modules = [weakref.ref(load(source=f"entry number = {number}i32")) for number in range(80)]
    finally:
        gc.set_threshold(*thresholds)
    assert sum(module() is not None for module in modules) < 50


SHORT_OF_MEMORY = """
import resource, bindgen_fut
module = bindgen_fut.load(source='''
type~ pair = {a: []i64, b: []i64}
entry count (n: i64) : *[]i64 = iota n
entry poke (it: *pair) : pair = it with a = (it.a with [0] = 1)
entry total (xs: []i64) = i64.sum xs
''')
pair = {"a": module.count(100), "b": module.count(100)}
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (2 << 20), -1))
try:
    module.poke(pair)
except bindgen_fut.FutharkError as error:
    print(error)
resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
del pair
print([module.total(module.count(100)) for _ in range(3)])
"""


def test_a_consuming_call_whose_code_cannot_be_made_leaves_the_context_sound():
    printed = subprocess.run([sys.executable, "-c", SHORT_OF_MEMORY], check=True, capture_output=True, text=True).stdout
    assert "can't start the compiler's thread" in printed
    assert printed.endswith("[4950, 4950, 4950]\n")
