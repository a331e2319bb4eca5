// Resident memory stays flat, with no handle freed by hand and no turn of the event loop.
// Usage: `memory.mjs calls COUNT`, of which a tenth fail, or `memory.mjs sizes COUNT`.
import assert from "node:assert/strict";
import * as sim from "sim";

const MIB = 1 << 20;
const [mode, count] = [process.argv[2], Number(process.argv[3])];
const context = new sim.Context({ threads: 2 });
const whole = new Float32Array(mode === "sizes" ? MIB / 2 + 1000 * count : 64).fill(1);

function tenCalls(round) {
  const host = whole.subarray(0, 1 + (round % 61));
  const xs = context.poke(context.scale(2, host), 0, 3);
  assert.equal(context.dot(xs, host), 2 * host.length + 1);
  assert.equal(context.step(context.start(host)).rounds, 1);
  assert.equal(context.search(xs, 3).tag, "hits");
  assert.equal(context.totalMass(context.spawn(2)), context.add(1, 2));
  const failures = [
    () => context.gather(xs, [0, 64]),
    () => context.poke(xs, 64, 0),
    () => context.dot(xs, whole),
    () => context.poke(host, 0.5, 0),
  ];
  assert.throws(failures[round % 4], round % 4 < 3 ? sim.ProgramError : RangeError);
}

/** Each array is larger than the last, so no block that a library has kept will fit it. */
function aNewSize(round) {
  const length = whole.length / 2 + 500 * round;
  assert.equal(context.scale(2, whole.subarray(0, length)).get(length - 1), 2);
}

/** How far the peak of the second half of the rounds is above that of the first, as the collector works in waves. */
function growth(rounds, action) {
  const levels = [];
  for (let round = 1; round <= rounds; round++) {
    action(round - 1);
    if (round % (rounds / 100) === 0) levels.push(process.memoryUsage.rss());
  }
  return Math.max(...levels.slice(50)) - Math.max(...levels.slice(0, 50));
}

const [grown, allowed] =
  mode === "calls" ? [growth(count / 10, tenCalls), 8 * MIB] : [growth(count, aNewSize), 64 * MIB];
console.log(`resident memory grew by ${Math.round(grown / 1024)} KiB`);
assert.ok(grown < allowed);
