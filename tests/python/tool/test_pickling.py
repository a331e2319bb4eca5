"""Pickles of a loaded module, and of all that it has."""

import copy
import gc
import io
import pickle
import shutil
from pathlib import Path

import bindgen_fut
import cloudpickle
import pytest
from bindgen_fut import load


def members(sim):
    classes = [sim.Vec2, sim.Force, sim.Force.Spring, sim.State, sim.Found.Hits, sim.Array, sim.Context]
    return [*classes, *functions(sim)]


def functions(sim):
    return [sim, sim.futhark, sim.futhark.default_context, sim.add, sim.Context.add, sim.ProgramError]


def values(sim):
    plain = [
        sim.Particle(mass=2.0, pos=sim.Vec2(x=3.0, y=4.0)),
        sim.Force.Calm(),
        sim.Force.Spring(sim.Vec2(x=1.0, y=2.0), 3.0),
    ]
    handles = [sim.primes(), sim.start([1]), sim.search([1], 1), sim.search([1], 2), sim.spawn(2), sim.forces(1)]
    return [*plain, *handles, sim.ProgramError("failed"), bindgen_fut.CompileError("refused")]


def described(things):
    return [(type(thing), repr(thing)) for thing in things]


@pytest.mark.parametrize("protocol", [0, 2, pickle.HIGHEST_PROTOCOL])
def test_the_same_process_gets_the_same_classes(sim, protocol):
    for member in members(sim):
        assert pickle.loads(pickle.dumps(member, protocol)) is member
    assert described(pickle.loads(pickle.dumps(values(sim), protocol))) == described(values(sim))


def test_copies(sim):
    assert copy.deepcopy(members(sim)) == members(sim)
    assert described(copy.deepcopy(values(sim))) == described(map(copy.copy, values(sim))) == described(values(sim))


def test_a_context_and_a_consumed_value_do_not_pickle(sim):
    with pytest.raises(TypeError, match="one process"):
        pickle.dumps(sim.Context().add)
    sim.step(state := sim.start([1]))
    with pytest.raises(sim.ConsumedError):
        pickle.dumps(state)


def test_modules_of_one_name_are_not_confused():
    modules = [load(source=f"type t = {{a: i32}}\nentry f (x: t) = x.a + {number}") for number in [1, 2]]
    calls = pickle.loads(pickle.dumps([(module.f, module.T(10)) for module in modules]))
    assert [function(value) for function, value in calls] == [11, 12]


def test_a_fresh_process_needs_no_file_and_compiles_once(sim, sim_file, run_python):
    pickles = [pickle.dumps(thing) for thing in [*values(sim), sim.add]]
    sim_file.unlink()
    code = """
        import bindgen_fut._native as native, gc, pickle, sys
        loads, load_again = [], native.load_again
        native.load_again = lambda recipe: loads.append(recipe) or load_again(recipe)
        *values, add = pickle.load(sys.stdin.buffer)
        for value in values:
            print(repr(pickle.loads(value)))
            gc.collect()
        print(pickle.loads(add)(1, 2), len(loads))
    """
    assert run_python(code, pickle.dumps(pickles)) == "".join(f"{value!r}\n" for value in values(sim)) + "3 1\n"


def test_a_spawned_worker_gets_the_program_as_it_was_loaded(sim_file, run_python):
    code = """
        import bindgen_fut, multiprocessing, pathlib
        if __name__ == "__main__":
            old = bindgen_fut.load("sim.fut")
            pathlib.Path("sim.fut").write_text("entry add (a: i32) (b: i32) = a * b")
            new = bindgen_fut.load("sim.fut")
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print([pool.apply(module.add, [3, 4]) for module in [old, new, old]])
                print(type(pool.apply(old.step, [old.start([1])])) is old.State)
    """
    assert run_python(code) == "[7, 12, 7]\nTrue\n"


def test_a_process_that_loads_the_program_itself_can_use_the_values(sim, sim_file, run_python):
    Path("moved").mkdir()
    shutil.copy(sim_file, "moved")
    load_it, open_it = "sim = bindgen_fut.load({!r})", "state = pickle.load(sys.stdin.buffer)"
    for steps in [(load_it.format("moved/sim.fut"), open_it), (open_it, load_it.format(str(sim_file)))]:
        code = "\n".join(["import bindgen_fut, pickle, sys", *steps, "print(sim.step(state).rounds)"])
        assert run_python(code, pickle.dumps(sim.start([1]))) == "1\n"


def test_a_users_subclass_pickles_by_its_own_name(sim_file, run_python):
    code = """
        import bindgen_fut, pickle
        class Point(bindgen_fut.load("sim.fut").Vec2):
            pass
        print(pickle.loads(pickle.dumps([Point, Point(x=1, y=2)])))
    """
    assert run_python(code) == "[<class '__main__.Point'>, Point(x=1, y=2)]\n"


def test_cloudpickle(sim, run_python):
    assert cloudpickle.loads(cloudpickle.dumps(functions(sim))) == functions(sim)
    assert described(cloudpickle.loads(cloudpickle.dumps(values(sim)))) == described(values(sim))
    task = cloudpickle.dumps(lambda: sim.norm(sim.Vec2(x=3, y=4)))
    assert run_python("import pickle, sys; print(pickle.load(sys.stdin.buffer)())", task) == "5.0\n"
    with pytest.raises(TypeError, match="can't send a loaded class"):
        cloudpickle.dumps(sim.Vec2)


def test_a_pickle_names_only_the_documented_functions(sim):
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Watching(io.BytesIO(pickle.dumps([members(sim), values(sim)]))).load()
    functions = {f"bindgen_fut.pickles.{name}" for name in ["module", "member", "call"]}
    assert named == functions | {"builtins.getattr", "bindgen_fut.ProgramError", "bindgen_fut.CompileError"}


def test_a_pickle_of_the_first_release_opens():
    step, state, shape, box, error = pickle.loads(Path(__file__).with_name("first-release.pickle").read_bytes())
    assert repr(step(state)) == "State(rounds=8, xs=Array([2., 3.], dtype=float32))"
    assert (repr(shape), type(shape), repr(error)) == ("Shape.Box(1.5, 2.0)", box, "ProgramError('failed')")


def test_the_first_releases_records_open_with_each_field_in_its_place():
    pixel, brush, image = pickle.loads(Path(__file__).with_name("first-release-records.pickle").read_bytes())
    assert (repr(pixel), repr(brush)) == ("Pixel(b=3, g=2, r=1)", "Brush.Dab(Pixel(b=3, g=2, r=1), Size(only=4))")
    assert (image.width, image.height, list(image.pixels)) == (5, 6, [pixel])


def test_a_pickle_that_needs_a_later_release_says_so():
    with pytest.raises(bindgen_fut.LoadError, match="later release"):
        bindgen_fut.pickles.module('{"path": "a.fut", "backend": "metal"}', "")


def test_a_program_that_imports_from_above_is_known_from_any_folder(monkeypatch):
    Path("app").mkdir()
    Path("util.fut").write_text("def one = 1i32")
    Path("app/pair.fut").write_text(
        'import "../util"\ntype pair = {a: i32}\nentry make (a: i32) : pair = {a = a + one}'
    )
    outer = load("app/pair.fut")
    pickled = pickle.dumps(outer.make(1))
    del outer
    gc.collect()
    monkeypatch.chdir("app")
    inner = load("pair.fut")
    assert pickle.loads(pickled) == inner.Pair(2)
