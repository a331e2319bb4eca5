// A program's names don't disturb JavaScript's own.
import assert from "node:assert/strict";
import { test } from "node:test";

const shadows = await import("shadows");

test("nothing is mistaken for a promise", async () => {
  const given = { constructor: [1], to_bytes: 2, to_string: 3, Then: 4 };
  const value = await (await new shadows.Context().promises).then_(given);
  assert.equal(value.constructor, shadows.Promise);
  assert.deepEqual([value.constructor_.get(0), value.toBytes_, value.toString, value.then_], [1, 2, 3, 4]);
});

test("columns may be called data and shape", () => {
  const rows = shadows.promises_({ data: [1, 2], shape: [3, 4], length: [5, 6] });
  assert.deepEqual([rows.shape, rows.shape_.toArray()], [[2], [3, 4]]);
  assert.deepEqual(rows.get(1), { data: 2, shape: 4, length: 6n });
});

test("entries and classes may have the names of globals", () => {
  assert.deepEqual(shadows.undefined_({ tag: "then" }), { tag: "then", payload: [] });
  assert.deepEqual(shadows.require({ name: [7] }, new shadows.Object({ prototype: [true] })).name.toArray(), [7]);
  assert.deepEqual([shadows.globalThis_({ value_of: 9 }, { x: 0 }), shadows.toString(1)], [9, 2]);
});
