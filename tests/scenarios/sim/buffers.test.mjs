// Nothing that a caller does to its buffers or handles, during a call or after it, reaches the memory that C uses.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as sim from "sim";

// Large enough that the allocator gives freed buffers back to the system.
const LENGTH = 1 << 20;
const ones = (buffer = new ArrayBuffer(4 * LENGTH)) => new Float32Array(buffer).fill(1);
const detach = ({ buffer }) => structuredClone(buffer, { transfer: [buffer] });

/** The array `[0]`, which runs `action` when it is read. */
function indicesThat(action) {
  return Object.defineProperty([0], 0, {
    get() {
      action();
      return 0;
    },
  });
}

for (const [kind, { gather }] of Object.entries({ sync: sim, async: sim.promises })) {
  const refuses = (xs, action, error) => assert.rejects(async () => gather(xs, indicesThat(action)), error);

  test(`${kind}: a later argument detaches an earlier one`, async () => {
    const xs = ones();
    await refuses(xs, () => detach(xs), { name: "TypeError", message: /`xs`.*detached/ });
    await refuses(xs, () => {}, { name: "TypeError", message: /`xs`.*detached/ });
  });

  test(`${kind}: a later argument resizes an earlier one`, async () => {
    for (const fixedLength of [undefined, LENGTH]) {
      const buffer = new ArrayBuffer(4 * LENGTH, { maxByteLength: 8 * LENGTH });
      const xs = new Float32Array(buffer, 0, fixedLength);
      await refuses(xs, () => buffer.resize(4), { name: "RangeError", message: /`xs`.*resized/ });
    }
  });

  test(`${kind}: a later argument frees or consumes an earlier one`, async () => {
    for (const end of [(xs) => xs[Symbol.dispose](), (xs) => sim.poke(xs, 0, 0), (xs) => xs.intoTypedArray()]) {
      const xs = sim.scale(1, ones());
      await refuses(xs, () => end(xs), { name: "ConsumedError", message: /`xs`/ });
    }
  });

  test(`${kind}: shared and resizable buffers are read like any other`, async () => {
    for (const buffer of [new SharedArrayBuffer(8), new ArrayBuffer(8, { maxByteLength: 16 })]) {
      assert.deepEqual((await gather(ones(buffer), new Int32Array(new SharedArrayBuffer(4)))).toArray(), [1]);
    }
  });
}

test("a proxy detaches an earlier field of its record", () => {
  const mass = ones();
  const get = (target, key) => {
    if (key === "y") detach(mass);
    return target[key];
  };
  const pos = new Proxy({ x: ones(), y: ones() }, { get });
  assert.throws(() => sim.totalMass({ mass, pos }), { name: "TypeError", message: /`particles`.*detached/ });
});

test("an array that shrinks while it is read is refused", () => {
  const xs = [0, 1, 2];
  Object.defineProperty(xs, 0, { get: () => xs.splice(1).length });
  assert.throws(() => sim.total(xs), { name: "TypeError", message: /index 1/ });
});

test("an async call works on the values that it was given", async () => {
  const [changed, detached, shared] = [ones(), ones(), ones(new SharedArrayBuffer(4 * LENGTH))];
  const calls = [changed, detached, shared].map((xs) => sim.promises.dot(xs, xs));
  changed.fill(9);
  shared.fill(9);
  detach(detached);
  assert.deepEqual(await Promise.all(calls), [LENGTH, LENGTH, LENGTH]);
});

test("an async call is unaffected by a later one that consumes its argument", async () => {
  const xs = sim.scale(1, ones());
  const [read, poked] = [sim.promises.dot(xs, xs), sim.promises.poke(xs, 0, 5)];
  assert.throws(() => xs.shape, sim.ConsumedError);
  assert.deepEqual([await read, (await poked).get(0)], [LENGTH, 5]);
});

test("a result outlives the buffer that it came from", () => {
  const xs = ones();
  const [same, state] = [sim.identity(xs), sim.start(xs)];
  new Float32Array(detach(xs)).fill(9);
  assert.deepEqual([same.get(LENGTH - 1), state.samples.get(LENGTH - 1)], [1, 1]);
});

test("writing to what intoTypedArray gave changes no handle", () => {
  const first = sim.scale(2, ones());
  const second = sim.identity(first);
  first.intoTypedArray().fill(9);
  assert.throws(() => first.intoTypedArray(), sim.ConsumedError);
  assert.deepEqual(second.intoTypedArray(), ones().fill(2));
});
