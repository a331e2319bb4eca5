// Memory stays flat in a loop that drops its results, though it never yields and Node has no special flags.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inProcess } from "./child.mjs";

/** By how many MiB so many rounds raise the peak memory of a new process. `prepare(sim, xs)` gives the round. */
async function growth(prepare, rounds, env) {
  const loop = `(sim) => {
    const round = (${prepare})(sim, new Float32Array(4 << 20).fill(1));
    const before = process.memoryUsage.rss();
    for (let at = 0; at < ${rounds}; at++) round();
    console.log((1024 * process.resourceUsage().maxRSS - before) / 2 ** 20);
  }`;
  const { nextLine, ended } = inProcess(loop, [], env);
  assert.deepEqual(await ended, [0, ""]);
  return Number(await nextLine());
}

/** Unless `rounds` says otherwise, each round drops 16 MiB, and all of them together 800. */
function staysFlat(name, prepare, { rounds = 50, most = 250, env = {} } = {}) {
  test(name, async (t) => {
    const mebibytes = await growth(prepare, rounds, env);
    t.diagnostic(`${mebibytes.toFixed()} MiB`);
    assert.ok(mebibytes < most, `the peak rose by ${mebibytes} MiB`);
  });
}

staysFlat("arrays", (sim, xs) => () => sim.identity(xs));
staysFlat("records", (sim, xs) => () => sim.start(xs));
staysFlat("opaques", (sim, xs) => () => sim.search(xs.subarray(2 << 20), 1), { rounds: 30 });
staysFlat("typed arrays", (sim, xs) => () => sim.identity(xs).intoTypedArray());

staysFlat("typed arrays, with only Node-API", (sim, xs) => () => sim.identity(xs).intoTypedArray(), {
  env: { BINDGEN_FUT_NODE_API_ONLY: "1" },
  most: 300,
});

staysFlat("fields that outlive their records", (sim, xs) => () => {
  const state = sim.start(xs);
  state.samples;
  state[Symbol.dispose]();
});

staysFlat("contexts with their results", (sim, xs) => () => new sim.Context().identity(xs));
staysFlat("contexts with only the memory that they keep for reuse", (sim, xs) => () => {
  new sim.Context().identity(xs)[Symbol.dispose]();
});

staysFlat(
  "results that live long enough to need a full collection",
  (sim, xs) => {
    const recent = [];
    return () => {
      recent.push(recent.length % 2 ? sim.identity(xs) : sim.identity(xs).intoTypedArray());
      if (recent.length > 10) recent.splice(0, 2);
    };
  },
  { rounds: 120, most: 900 },
);

staysFlat("a million tiny handles", (sim) => sim.primes, { rounds: 1_000_000, most: 150 });
