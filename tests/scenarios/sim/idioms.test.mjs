// What JavaScript does to any object or array works on a handle, or throws.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as sim from "sim";

test("JSON has a handle's data, in a form that an entry takes", () => {
  const round = (value) => JSON.parse(JSON.stringify(value));
  assert.equal(JSON.stringify([sim.grid(2, 2), sim.positive([1, 0])]), "[[[0,1],[10,11]],[true,false]]");
  assert.deepEqual(round(sim.step(round(sim.start([1, 2])))), { rounds: 1, samples: [2, 2] });
  assert.deepEqual(round(sim.spawn(1)), [{ mass: 1, pos: { x: 0, y: 0 } }]);
  assert.deepEqual(round(sim.forces(2))[1], { tag: "gravity", payload: [2] });
  assert.deepEqual(round(sim.search([1], 2)), { tag: "nothing", payload: [] });
  const hits = sim.search([1, 1], 1);
  assert.throws(() => JSON.stringify(hits), { name: "TypeError", message: /BigInt/ });
  const spelled = JSON.stringify(hits, (_, value) => (typeof value === "bigint" ? `${value}` : value));
  assert.equal(spelled, '{"tag":"hits","payload":[["0","1"]]}');
});

test("a clone or a spread has the data too", () => {
  assert.deepEqual(structuredClone(sim.grid(1, 2)), { data: Float64Array.of(0, 1), shape: [1, 2] });
  assert.equal(sim.step(structuredClone(sim.start([4]))).samples.get(0), 5);
  assert.equal(sim.totalMass(structuredClone(sim.spawn(3))), 6);
  assert.deepEqual(new sim.ForceArray(structuredClone(sim.forces(1))).toArray(), sim.forces(1).toArray());
  assert.equal(sim.step({ ...new sim.State({ samples: [1], rounds: 0 }), rounds: 7 }).rounds, 8);
  assert.equal(sim.totalMass({ ...sim.spawn(2), mass: [5, 6] }), 11);
  assert.deepEqual(Object.keys(sim.search([1], 1)), ["tag", "payload"]);
});

test("deep equality compares the data", () => {
  const makers = [(n) => sim.scale(n, [1]), (n) => sim.grid(0, n), (n) => sim.start([n]), sim.spawn, sim.forces];
  for (const make of [...makers, (n) => sim.search([1, 2], n), (n) => new sim.FutharkArray([n], "f32", 1)]) {
    assert.deepEqual(make(1), make(1));
    assert.notDeepEqual(make(1), make(2));
  }
});

test("an array has a length and indices, and converts as an array does", () => {
  const [xs, grid, target] = [sim.scale(1, [5, 6]), sim.grid(2, 3), new Float32Array(3)];
  assert.deepEqual(
    [xs.length, xs[1], xs[2], xs[-1], grid.length, grid[1]],
    [2, 6, undefined, undefined, 2, [10, 11, 12]],
  );
  assert.deepEqual([sim.spawn(2)[1].mass, sim.forces(1).length, sim.start([1])[0]], [2, 3, undefined]);
  target.set(xs, 1);
  assert.deepEqual(
    [[...target], Array.prototype.slice.call(xs)],
    [
      [0, 5, 6],
      [5, 6],
    ],
  );
  assert.deepEqual([`${xs}`, Number(sim.scale(1, [5])), xs instanceof Object], ["5,6", 5, true]);
  assert.throws(() => Object.assign(xs, [9]), { name: "TypeError", message: /never changes/ });
});

test("none of that reads a consumed handle", () => {
  const xs = sim.scale(1, [1]);
  sim.poke(xs, 0, 2);
  for (const use of [JSON.stringify, structuredClone, String, (it) => ({ ...it }), (it) => it[0], (it) => it.length]) {
    assert.throws(() => use(xs), sim.ConsumedError);
  }
});
