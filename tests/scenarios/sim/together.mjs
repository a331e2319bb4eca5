// Two libraries, and one of them on two back ends, in one process.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as onC from "sim-c";
import * as onMulticore from "sim-multicore";
import * as values from "values";

test("each package runs its own code", async () => {
  assert.deepEqual([onC.futhark.backend, onMulticore.futhark.backend], ["c", "multicore"]);
  const results = [onC.promises.total([1, 2]), onMulticore.promises.total([3, 4]), values.promises.countTrue([true])];
  assert.deepEqual(await Promise.all(results), [3, 7, 1n]);
});

test("one package's handles and contexts mean nothing to another", () => {
  assert.throws(() => onMulticore.identity(onC.primes()), { name: "TypeError", message: /`xs`/ });
  assert.throws(() => values.FutharkArray.prototype.toArray.call(onC.primes()), /a handle of `values`/);
  assert.throws(() => new values.PointArray([], new onC.Context()), /a context of `values`/);
});

test("stored values cross over", () => {
  assert.equal(onMulticore.step(onMulticore.State.fromBytes(onC.start([1]).toBytes())).rounds, 1);
  const weights = values.weights([{ tag: "label", payload: [7, true] }]);
  assert.equal(onC.dot(onC.FutharkArray.fromBytes(weights.toBytes()), [2]), 14);
  assert.throws(() => values.FutharkArray.fromBytes(onC.start([1]).toBytes()), values.FutharkError);
});
