// Arrays are not copied, and dropped ones are freed. Peak memory only rises, so the tests go from small to large.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import * as sim from "sim";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

const onDevice = ["opencl", "cuda", "hip"].includes(sim.futhark.backend) && "arrays are not in host memory";
const unknownVersion = process.env.LIBRARY_FORM === "UnknownVersion" && "the runtime can't tell what is shared";
const xs = new Float32Array(16 << 20).fill(1);

/** By how many arrays like `xs` an action raises the process's peak memory. */
async function peakGrowth(action) {
  sim.add(0, 0);
  const before = process.resourceUsage().maxRSS;
  await action();
  return Math.round((1024 * (process.resourceUsage().maxRSS - before)) / xs.byteLength);
}

test("a typed array goes in with no copy", { skip: onDevice }, async () => {
  assert.equal(await peakGrowth(() => sim.extent(xs)), 0);
});

test("a result is changed in place, and comes out with no copy", { skip: onDevice || unknownVersion }, async () => {
  const run = () => assert.equal(sim.poke(sim.scale(2, xs), 0, 5).intoTypedArray()[0], 5);
  assert.equal(await peakGrowth(run), 1);
});

test("dropped results are freed with no help", { skip: onDevice }, async () => {
  const growth = await peakGrowth(async () => {
    for (let round = 0; round < 40; round++) {
      sim.scale(2, xs);
      await setImmediate();
    }
  });
  assert.ok(growth < 15, `40 dropped arrays raised the peak by ${growth}`);
});

test("whatever remains keeps its context alive", async () => {
  const small = xs.subarray(0, 1 << 16);
  const handle = new sim.Context().start(small).samples;
  const typed = new sim.Context().scale(3, small).intoTypedArray();
  const pending = new sim.Context().promises.scale(4, small);
  for (let round = 0; round < 3; round++) {
    collect();
    await setImmediate();
  }
  assert.deepEqual([sim.scale(2, handle).get(9), typed[9], (await pending).get(9)], [2, 3, 4]);
});
