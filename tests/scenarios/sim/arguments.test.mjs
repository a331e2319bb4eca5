// A bad argument gets an error that names its cause and its place, and does no harm.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import * as sim from "sim";

test("a value of the wrong kind is a TypeError", () => {
  for (const [call, message] of [
    [() => sim.add(1), "argument `b`: expected a number of type i32, but got undefined"],
    [() => sim.add(1, 2, 3), "too many arguments for `add(a, b)`"],
    [() => sim.add(...Array(20).fill(1)), "too many arguments for `add(a, b)`"],
    [() => sim.total(null), "argument `xs`: expected an array of type []i32, but got null"],
    [() => sim.total([1, "2"]), "argument `xs`: index 1: expected a number of type i32, but got a string"],
    [() => sim.total(new Array(2)), "argument `xs`: index 0: expected a number of type i32, but got undefined"],
    [() => sim.total(sim.primes()), "argument `xs`: expected []i32, but got a handle of type []f32"],
    [() => sim.rowSums([1]), "argument `rows`: index 0: expected an array, but got a number"],
    [() => sim.rowSums(new Float64Array(1)), /expected nested arrays or {data, shape} of type \[]\[]f64/],
    [() => sim.heavier({ pos: { x: 1 }, mass: 1 }), /^argument `p`: field `pos`: field `y`: expected a number/],
    [() => sim.norm([1, 2]), "argument `v`: expected an object of type vec2, but got an array"],
    [() => sim.pull({ tag: "wind" }), 'argument `f`: the tag "wind" is not one of ["calm", "gravity", "spring"]'],
    [() => sim.pull({ tag: "gravity", payload: [] }), /payload of "gravity": expected an array of length 1/],
    [() => sim.State.fromBytes([1]), "argument `bytes`: expected a Uint8Array, but got an array"],
    [() => new sim.FutharkArray([1], "float", 1), /^argument `element`/],
  ]) {
    assert.throws(call, { name: "TypeError", message });
  }
});

test("a value that doesn't fit is a RangeError", () => {
  for (const [call, message] of [
    [() => sim.add(0.5, 1), "argument `a`: 0.5 is not a value of type i32"],
    [() => sim.nextId(2 ** 53), "argument `id`: 9007199254740992 is beyond Number.MAX_SAFE_INTEGER; give a bigint"],
    [() => sim.nextId(2n ** 64n), "argument `id`: the bigint does not fit in 64 bits"],
    [() => sim.gather([1], Float64Array.of(0, 2 ** 60)), /^argument `indices`: index 1: .* give a bigint/],
    [() => sim.total(Float32Array.of(1, 1.5)), "argument `xs`: 1.5 at index [1] is not a value of type i32"],
    [() => sim.rowSums([[1], [2, 3]]), "argument `rows`: index 1: expected length 1 like the first row, but got 2"],
    [() => sim.rowSums({ data: [], shape: [-1, 0] }), "argument `rows`: `shape`: index 0: -1 is negative"],
    [() => sim.rowSums({ data: [], shape: [0] }), "argument `rows`: expected a shape of rank 2, but got [0]"],
    [() => sim.rowSums({ data: new Float64Array(0), shape: [0, 2n ** 62n] }), /^argument `rows`: .* too large/],
    [() => sim.primes().get(-1), "argument `index`: -1 is negative"],
    [() => sim.grid(2, 2).get(0), "the index [0] is out of bounds for an array of shape [2, 2]"],
  ]) {
    assert.throws(call, { name: "RangeError", message });
  }
});

test("numbers convert when they fit", () => {
  assert.deepEqual([sim.add(1n, 2), sim.nextId(Number.MAX_SAFE_INTEGER)], [3, 2n ** 53n]);
  assert.deepEqual([sim.total(Float64Array.of(1, 2)), sim.total(Buffer.of(200, 100))], [3, 300]);
  assert.equal(sim.total(Array.from({ length: 5000 }, (_, at) => at)), (4999 * 5000) / 2);
});

test("an async call rejects and never throws", async () => {
  await assert.rejects(sim.promises.add(1, "2"), { name: "TypeError", message: /`b`/ });
});

test("what the caller's own getter throws is passed on", async () => {
  const throwing = Object.defineProperty({ y: 1 }, "x", {
    get() {
      throw 17;
    },
  });
  const isThrown = (thrown) => thrown === 17;
  assert.throws(() => sim.norm(throwing), isThrown);
  await assert.rejects(sim.promises.norm(throwing), isThrown);
});

test("a refused call consumes nothing", async () => {
  const xs = sim.scale(1, [1, 2]);
  assert.throws(() => sim.poke(xs, 0, "5"), TypeError);
  await assert.rejects(sim.promises.poke(xs, 0.5, 5), RangeError);
  assert.deepEqual(xs.toArray(), [1, 2]);
});

test("a method refuses any `this` but its own kind of object", async () => {
  const [array, state, context] = [sim.primes(), sim.start([1]), new sim.Context()];
  const refusal = { name: "TypeError", message: /`this`/ };
  for (const other of [undefined, 1, {}, Object.create(array), new Proxy(array, {}), state, context]) {
    for (const method of ["get", "toArray", "intoTypedArray"]) assert.throws(() => array[method].call(other), refusal);
  }
  for (const other of [{}, array, sim.spawn(1), Object.create(sim.State.prototype)]) {
    assert.throws(() => Reflect.get(sim.State.prototype, "samples", other), refusal);
  }
  for (const other of [undefined, array, Object.create(sim.Context.prototype)]) {
    assert.throws(() => context.add.call(other, 1, 2), refusal);
    assert.throws(() => context.close.call(other), refusal);
    await assert.rejects(context.promises.add.call(other, 1, 2), refusal);
  }
  assert.throws(() => sim.spawn(1).set.call(array, 0, 1), refusal);
  assert.throws(() => sim.identity(Object.setPrototypeOf(state, sim.FutharkArray.prototype)), /handle of type state/);
});

test("errors are the package's classes, with the caller on top of the stack", () => {
  assert.throws(
    () => sim.dot([1], [1, 2]),
    (error) => {
      assert.ok(error instanceof sim.ProgramError && error instanceof sim.FutharkError && error instanceof Error);
      assert.match(error.stack, /^ProgramError: .*\n +at .*arguments\.test\.mjs/);
      return true;
    },
  );
});

test("values print readably, whatever their size or state", () => {
  const shown = (value) => inspect(value, { breakLength: Number.POSITIVE_INFINITY, compact: true });
  assert.equal(shown(sim.grid(2, 2)), "FutharkArray<f64>(2 x 2) [ [ 0, 1 ], [ 10, 11 ] ]");
  assert.equal(shown(sim.start([1])), "State { rounds: 0, samples: FutharkArray<f32>(1) [ 1 ] }");
  assert.equal(shown(sim.search([1], 2)), "Found { tag: 'nothing', payload: [] }");
  assert.equal(shown(sim.spawn(1)), "ParticleArray(1) [ { mass: 1, pos: { x: 0, y: 0 } } ]");
  assert.match(shown(sim.grid(1000, 1000)), /^FutharkArray<f64>\(1000 x 1000\) .{0,600}\.\.\. 992 more ]$/);
  const state = sim.start([1]);
  sim.step(state);
  assert.equal(shown(state), "State <consumed or freed>");
});
