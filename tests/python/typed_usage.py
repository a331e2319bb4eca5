"""What mypy --strict knows of a package. It also reports an `ignore` that is not needed, so those lines must fail."""

from typing import Any, assert_type

import numpy as np
import numpy.typing as npt
import sim
import values

assert_type(sim.add(1, b=np.int8(2)), int)
assert_type(sim.extent([1, 2.5]), tuple[float, float])
assert_type(sim.scale(np.float32(2), np.ones(3)), sim.Array[np.float32])
assert_type(sim.grid(1, 2).dtype, np.dtype[np.float64])
assert_type(sim.positive(sim.primes()).into_dlpack(), npt.NDArray[np.bool])
assert_type(np.asarray(sim.primes()), npt.NDArray[np.float32])
assert_type(sim.norm({"x": 1, "y": 2}), float)
assert_type(sim.spawn(1)[0].pos, sim.Vec2)
assert_type(sim.spawn(1).pos.x, sim.Array[np.float32])
assert_type(sim.total_mass(list(sim.spawn(1))), float)
assert_type(sim.forces(1).set(0, sim.Force.Calm()), sim.ForceArray)
assert_type(sim.Found.from_bytes(b""), sim.Found)
assert_type(sim.primes().context.add(1, 2), int)
assert_type((sim.start([1]).context, sim.spawn(1).context), tuple[sim.Context, sim.Context])
assert_type(sim.search([1], 1).context, sim.Context)
assert_type(np.asarray(sim.spawn(1)), npt.NDArray[np.void])
assert_type(memoryview(sim.primes()), memoryview)
sim.total_mass(sim.futhark.to_arrow(sim.spawn(1)))
assert_type(sim.futhark.tuning_params["dot"], tuple[str, ...])
assert_type(values.turn_figures([])[0], list[values.Figure])
assert_type(values.turn_figures([])[0, 0], values.Figure)

xs = sim.primes()
assert_type(xs == 1, npt.NDArray[np.bool])
assert_type(
    (-xs, xs.T, xs.reshape(2, 2)), tuple[npt.NDArray[np.float32], npt.NDArray[np.float32], npt.NDArray[np.float32]]
)
assert_type((1 - xs, xs.astype(np.int8)), tuple[npt.NDArray[Any], npt.NDArray[np.int8]])
assert_type((xs.max(), xs.any(), xs.size), tuple[np.float32, np.bool, int])
sim.dot(np.sqrt(xs) + xs, np.ones(4)[xs > 2] / xs.sum(axis=0))

with sim.Context(threads=2) as context:
    assert_type(context.step(context.adopt(sim.State(samples=[1], rounds=0))), sim.State)

match sim.forces(1)[0]:
    case sim.Force.Spring(anchor, stiffness):
        assert_type((anchor, stiffness), tuple[sim.Vec2, float])

match sim.search([1], 1):
    case sim.Found.Hits(places):
        assert_type(places, sim.Array[np.int64])

xs += 1  # type: ignore[arg-type]
xs[0] = 1  # type: ignore[index, assignment]
xs.sort()  # type: ignore[call-arg]
xs.summ()  # type: ignore[attr-defined]
sim.add(1.5, 2)  # type: ignore[arg-type]
sim.pull(sim.Vec2(x=1, y=2))  # type: ignore[arg-type]
sim.Vec2(1, 2)  # type: ignore[call-arg]
sim.State(0, [1])  # type: ignore[call-arg]
sim.step(sim.search([1], 1))  # type: ignore[arg-type]
sim.futhark.to_pandas(sim.forces(1))  # type: ignore[arg-type]
sim.Context(thread=1)  # type: ignore[call-arg]
sim.Vec2(x=1, y=2).x = 3  # type: ignore[misc]
sim.start([1]).rounds = 3  # type: ignore[misc]
