// Loads, calls and drops modules under ordinary garbage collection, and checks that memory and threads stay flat.
// Usage: node unloading.mjs sync|async COUNT      (`sync` never lets the event loop turn)
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { load, promises } from "bindgen-fut";

const [way, count] = [process.argv[2], Number(process.argv[3])];

/** At most so many dropped modules may wait for a collection. */
const MOST_WAITING = 40;

/** Each module's default context holds this much, in a constant. */
const MEBIBYTES = 4;

const program = (round) => ({
  source: `def table = map (\\i -> i * i + ${round}) (iota ${MEBIBYTES << 17})
    entry pick (indices: []i64) = map (\\i -> table[i]) indices`,
});

// Each round keeps only a handle or a promise, which must keep what it needs while the next round loads.
const rounds = {
  sync: (round) => load(program(round)).pick([0]),
  async: async (round) => {
    const { pick } = (await promises.load(program(round))).promises;
    return { pending: Promise.all([pick([1]), pick([0])]) };
  },
};

const peaks = { mebibytes: 0, threads: 0 };
const measure = () => ({
  mebibytes: process.memoryUsage.rss() / 2 ** 20,
  threads: readdirSync("/proc/self/task").length,
});
let last = await rounds[way](0);
const before = measure();
for (let round = 1; round <= count; round++) {
  const next = way === "sync" ? rounds.sync(round) : await rounds.async(round);
  const handle = way === "sync" ? last : (await last.pending)[1];
  assert.deepEqual(handle.toArray(), [BigInt(round - 1)]);
  last = next;
  for (const [name, value] of Object.entries(measure())) peaks[name] = Math.max(peaks[name], value - before[name]);
}

console.log(`${count} modules, ${way}: at most ${peaks.mebibytes.toFixed()} MiB and ${peaks.threads} threads more`);
assert.ok(peaks.mebibytes < MOST_WAITING * MEBIBYTES);
assert.ok(peaks.threads < MOST_WAITING * Math.max(availableParallelism() - 1, 1));
