// The kept samples of stored values, on every back end.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as sim from "sim";

function reopened(name, value) {
  const line = `\n${name} ${Buffer.from(value.toBytes()).toString("hex")}\n`;
  assert.ok(readFileSync(process.env.STORED_SAMPLES, "utf8").includes(line), line);
  return value.constructor.fromBytes(value.toBytes());
}

test("kept samples open on this back end", () => {
  assert.deepEqual(reopened("grid", sim.grid(2, 2)).toArray().flat(), [0, 1, 10, 11]);
  const state = sim.step(reopened("state", sim.step(sim.start([1, 2]))));
  assert.deepEqual([state.rounds, state.samples.toArray()], [2, [3, 2]]);
  assert.deepEqual(reopened("hits", sim.search([1, 0, 1], 1)).payload[0].toArray(), [0n, 2n]);
  assert.deepEqual(reopened("particles", sim.spawn(2)).toArray(), sim.spawn(2).toArray());
  assert.deepEqual(reopened("forces", sim.forces(2)).toArray(), sim.forces(2).toArray());
});
