// Arrays from libraries whose `{data, shape}` also has strides.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as sim from "sim";

test("strides are honoured or refused, never ignored", () => {
  const data = Float64Array.of(1, 2, 3, 4, 5, 6);
  assert.deepEqual(sim.rowSums({ data, shape: [3, 2], stride: [2, 1], offset: 0 }).toArray(), [3, 7, 11]);
  assert.throws(() => sim.rowSums({ data, shape: [3, 2], stride: [1, 3], offset: 0 }), /rows.*row-major/);
  assert.throws(() => sim.rowSums({ data, shape: [3, 2], strides: [-2, 1], offset: 4 }), RangeError);
});
