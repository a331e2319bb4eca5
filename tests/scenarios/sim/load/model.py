"""Random use of values on several threads and contexts, against a plain model of them.

It runs a few rounds from the seed `MODEL_SEED`, or as many as fit in `MODEL_SECONDS`. A round whose seed is a multiple
of 4 has one thread, and so repeats exactly. Every number is a small integer, so that sums are exact in any order.
"""

import contextlib
import copy
import gc
import itertools
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np
import numpy.typing as npt
import sim

MOST_ITEMS = 16
Floats = npt.NDArray[np.float32]


class Refused(Exception):
    """An operation failed as it should, or as it may when another thread closes or consumes."""


@dataclass
class Item:
    """A handle, or a view of one, which threads may use at the same time."""

    context: sim.Context
    value: Any
    model: tuple[Any, ...]
    # Set before the call that consumes it, and after.
    doomed: bool = False
    gone: bool = False
    # One that refers to itself goes only when the collector runs.
    cycle: object = None

    def check(self) -> None:
        with contextlib.suppress(Refused), expecting(item=self):
            found = contents(self.value)
            assert all(np.array_equal(*pair) for pair in zip(found, self.model, strict=True)), (found, self.model)


def contents(value: Any) -> tuple[Any, ...]:
    match value:
        case sim.State():
            return value.samples, value.rounds
        case sim.Found.Hits():
            return (value._0,)
        case sim.Found.Nothing():
            value.to_bytes()  # It has nothing else to read, and this fails if it was consumed.
            return ([],)
        case sim.ParticleArray():
            return value.mass, value.pos.x, value.pos.y
        case sim.ForceArray():
            return (list(value),)
    return (np.asarray(value),)


@contextlib.contextmanager
def expecting(context: sim.Context | None = None, item: Item | None = None, fails: bool = False) -> Iterator[None]:
    """Check how an operation ends that needs `context` to be open and `item` not to be consumed."""
    must_be_refused = (context is not None and context.closed) or (item is not None and item.gone)
    try:
        yield
    except sim.ContextError:
        assert context is not None and context.closed
        raise Refused from None
    except sim.ConsumedError:
        assert item is not None and item.doomed
        raise Refused from None
    except sim.ProgramError:
        assert fails and not must_be_refused
        raise Refused from None
    assert not fails and not must_be_refused


def consume(item: Item, action: Callable[[Any], Any]) -> Any:
    item.doomed = True
    try:
        result = action(item.value)
    except sim.ProgramError:
        item.gone = True
        raise
    item.gone = True
    return result


def changed(xs: Any, at: int, value: object) -> Any:
    xs = copy.copy(xs)
    if at < len(xs):
        xs[at] = value
    return xs


def new_context() -> sim.Context:
    """One whose threads share even small loops."""
    thresholds = {name: 0 for names in sim.futhark.tuning_params.values() for name in names if "chunk_work" in name}
    return sim.Context(threads=2, tuning_params=thresholds)


@dataclass
class World:
    long: int
    contexts: list[sim.Context] = field(default_factory=lambda: [new_context() for _ in range(2)])
    items: list[Item] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)


class User:
    def __init__(self, world: World, random: Random) -> None:
        self.world, self.random = world, random

    def number(self) -> int:
        return self.random.randint(-3, 3)

    def numbers(self, length: int) -> Floats:
        return np.tile(np.array([self.number() for _ in range(11)], np.float32), length // 11 + 1)[:length]

    def index(self, length: int) -> int:
        """An index that is now and then out of bounds."""
        return length if self.random.random() < 1 / 6 else self.random.randrange(max(length, 1))

    def keep(self, context: sim.Context, value: Any, *model: Any) -> None:
        item = Item(context, value, model)
        item.cycle = item if self.random.random() < 0.2 else None
        item.check()
        with self.world.lock:
            self.world.items.append(item)
            is_full = len(self.world.items) > MOST_ITEMS
            evicted = [self.world.items.pop(self.random.randrange(MOST_ITEMS))] if is_full else []
        for item in evicted:
            item.check()

    def pick(self) -> Item:
        with self.world.lock:
            if not self.world.items:
                raise Refused
            at = self.random.randrange(len(self.world.items))
            stays = self.random.random() < 0.6 and not self.world.items[at].gone
            return self.world.items[at] if stays else self.world.items.pop(at)

    def run(self, steps: int) -> None:
        actions = [self.replace_context, self.tidy, self.create, self.free, self.copy, self.apply]
        for action in self.random.choices(actions, [2, 3, 24, 4, 12, 55], k=steps):
            with contextlib.suppress(Refused):
                action()

    def replace_context(self) -> None:
        at = self.random.randrange(2)
        old, self.world.contexts[at] = self.world.contexts[at], new_context()
        if self.random.random() < 0.5:
            old.close()

    def tidy(self) -> None:
        gc.collect()
        with expecting(context := self.random.choice(self.world.contexts)):
            context.clear_caches()

    def free(self) -> None:
        self.pick().check()

    def create(self) -> None:
        context, choice = self.random.choice(self.world.contexts), self.random.randrange(7)
        is_long = self.random.random() < 1 / 12
        xs = self.numbers(self.world.long + self.random.randrange(999) if is_long else self.random.randrange(8))
        buffer, at, value = xs.copy(), self.index(len(xs)), self.number()
        with expecting(context, fails=choice == 3 and at >= len(xs)):
            made: tuple[Any, ...]
            match choice:
                case 0:
                    made = sim.Array(buffer, context=context), xs
                case 1:
                    made = context.identity(buffer), xs
                case 2:
                    made = context.primes(), np.array([2, 3, 5, 7], np.float32)
                case 3:
                    made = context.poke(buffer, at, value), changed(xs, at, value)
                case 4:
                    made = context.start(buffer), xs, 0
                case 5:
                    places = np.arange(at % 9, dtype=np.float32)
                    made = context.spawn(len(places)), places + 1, places, 0 * places
                case _:
                    forces = [sim.Force.Calm(), sim.Force.Gravity(value), sim.Force.Spring(sim.Vec2(x=3, y=4), 0.5)]
                    made = context.forces(value), forces
        assert np.array_equal(buffer, xs), "a call wrote to the caller's buffer"
        buffer.fill(99)
        self.keep(context, *made)

    def copy(self) -> None:
        """Share a value, or copy it to any context."""
        item, context, choice = self.pick(), self.random.choice(self.world.contexts), self.random.randrange(4)
        if isinstance(item.value, np.ndarray):
            with expecting(context):
                made = context.identity(item.value)
        elif choice == 0:
            with expecting(item=item):
                context, made = item.context, copy.copy(item.value)
        elif choice == 1:
            with expecting(item=item):
                context, made = sim.futhark.default_context(), pickle.loads(pickle.dumps(item.value))
        elif choice == 2:
            with expecting(context, item):
                made = context.adopt(item.value)
        else:
            with expecting(context, item):
                made = type(item.value).from_bytes(item.value.to_bytes(), context=context)
        self.keep(context, made, *item.model)

    def apply(self) -> None:
        item = self.pick()
        item.check()
        reads = self.random.random() < 0.3
        if isinstance(item.value, np.ndarray):
            return
        if reads or isinstance(item.value, sim.Found | sim.ForceArray):
            made = self.take_apart(item)
        elif isinstance(item.value, sim.Array):
            made = self.apply_to_floats(item)
        else:
            made = self.update(item)
        self.keep(item.context, *made)

    def take_apart(self, item: Item) -> tuple[Any, ...]:
        value, model = item.value, item.model
        if isinstance(value, sim.ForceArray) or (isinstance(value, sim.Found) and len(model[0]) == 0):
            return self.update(item)
        if isinstance(value, sim.Found):
            with expecting(item.context, item):
                return sim.Found.Hits(value._0), model[0]
        with expecting(item=item):
            if not isinstance(value, sim.Array):
                at = self.random.randrange(3) if isinstance(value, sim.ParticleArray) else 0
                return contents(value)[at], model[at]
            if self.random.random() < 0.7:
                return self.random.choice([np.asarray, np.from_dlpack])(value), model[0]
            taken = consume(item, sim.Array.into_dlpack)
        assert np.array_equal(taken, model[0])
        taken *= -1
        return taken, -model[0]

    def update(self, item: Item) -> tuple[Any, ...]:
        context, model, value = item.context, item.model, self.number()
        if isinstance(item.value, sim.State):
            with expecting(context, item, fails=len(model[0]) == 0):
                return consume(item, context.step), changed(model[0], 0, model[0][:1].sum() + 1), model[1] + 1
        if not 0 < len(model[0]) < 9:
            raise Refused
        at = self.random.randrange(len(model[0]))
        with expecting(context, item):
            if isinstance(item.value, sim.ForceArray):
                force = sim.Force.Gravity(value)
                return consume(item, lambda it: it.set(at, force)), changed(model[0], at, force)
            assert context.total_mass(item.value) == model[0].sum()
            assert item.value[at] == sim.Particle(mass=model[0][at], pos=sim.Vec2(x=model[1][at], y=model[2][at]))
            particles = consume(item, lambda it: it.set(at, sim.Particle(mass=value, pos=sim.Vec2(x=value, y=value))))
            return particles, *(changed(column, at, value) for column in model)

    def apply_to_floats(self, item: Item) -> tuple[Any, ...]:
        context, array, (xs,) = item.context, item.value, item.model
        choice, at, value = self.random.randrange(12), self.index(len(xs)), self.number()
        with expecting(context, item, fails=choice >= 7 and at >= len(xs)):
            match choice:
                case 0:
                    return context.identity(array), xs
                case 1:
                    return sim.scale(-1, array), -xs
                case 2:
                    return context.start(array), xs, 0
                case 3:
                    return sim.State(rounds=5, samples=array), xs, 5
                case 4:
                    return context.search(array, value), np.flatnonzero(xs == value)
                case 5:
                    ys = self.numbers(len(xs))
                    return sim.ParticleArray({"mass": array, "pos": {"x": array, "y": ys}}), xs, xs, ys
                case 6:
                    with contextlib.suppress(sim.ContextError):
                        self.random.choice(self.world.contexts).extent(array)
                    return context.identity(array), xs
                case 7:
                    indices = np.insert(np.arange(len(xs))[::-1], len(xs) // 2, at)
                    return context.gather(array, indices), xs[indices]
                case 8:
                    ys = self.numbers(len(xs) + (at >= len(xs)))
                    assert context.dot(array, ys) == (xs * ys).sum()
                    raise Refused
            return consume(item, lambda it: context.poke(it, at, value)), changed(xs, at, value)


def run_round(seed: int) -> None:
    # Libraries keep freed blocks from 1 MiB for reuse.
    long, steps = (1 << 18, 50) if seed % 8 == 7 else (2000, 300)
    world = World(long)
    users = [User(world, Random(3 * seed + at)) for at in range(3 if seed % 4 else 1)]
    with ThreadPoolExecutor(len(users)) as pool:
        list(pool.map(lambda user: user.run(steps), users))
    world.contexts.clear()
    gc.collect()
    for item in world.items:
        item.check()


def main() -> None:
    first, end = int(os.environ.get("MODEL_SEED", 0)), time.monotonic() + int(os.environ.get("MODEL_SECONDS", 0))
    sys.setswitchinterval(1e-5)
    # Collections then look only at what the rounds make.
    gc.freeze()
    for seed in itertools.takewhile(lambda seed: seed < first + 8 or time.monotonic() < end, itertools.count(first)):
        print(f"MODEL_SEED={seed}", file=sys.stderr, flush=True)
        run_round(seed)


main()
