// For each line read, times one piece of work with a module, ours or the peer. `peak` prints the MiB that it needs.
// Usage: node_driver.cjs MODULE WORK [LENGTH]
"use strict";

const assert = require("node:assert/strict");
const { readSync, writeSync } = require("node:fs");

const [path = "", work = "", length = "0"] = process.argv.slice(2);
const kernels = require(path);

const ROUNDS = 20;

/**
 * The seconds that each round takes, least first. The loop never yields to the event loop.
 * @param {() => void} round
 */
function timeRounds(round) {
  const times = Array.from({ length: ROUNDS }, () => {
    const start = performance.now();
    round();
    return (performance.now() - start) / 1000;
  });
  return times.sort((a, b) => a - b);
}

/** @param {() => void} round */
const best = (round) => Math.min(...timeRounds(round));

/** @param {{ add(a: number, b: number): number }} adder */
function add(adder) {
  const calls = 10_000;
  const round = () => {
    let sum = 0;
    for (let call = 0; call < calls; call++) sum = adder.add(sum, 1);
    assert.equal(sum, calls);
  };
  return () => best(round) / calls;
}

/** @param {number} length */
function incrementRound(length) {
  const xs = new Float32Array(length).fill(1);
  return () => assert.equal(kernels.increment(xs).intoTypedArray()[length - 1], 2);
}

/**
 * The MiB by which the input and one call raise the peak.
 * @param {number} length
 */
function peak(length) {
  incrementRound(1)();
  const before = process.memoryUsage.rss();
  incrementRound(length)();
  return (1024 * process.resourceUsage().maxRSS - before) / 2 ** 20;
}

/**
 * Each prepares its work, and gives a function that times it.
 * @type {Record<string, (length: number) => () => number | undefined>}
 */
const WORKS = {
  add: () => add(kernels),
  method: () => add(new kernels.Context()),

  increment(length) {
    const round = incrementRound(length);
    return () => best(round);
  },

  "median-increment"(length) {
    const round = incrementRound(length);
    return () => timeRounds(round)[ROUNDS / 2];
  },

  columns(length) {
    const calls = 1000;
    const points = { x: new Float32Array(length).fill(3), y: new Float32Array(length), id: new BigInt64Array(length) };
    const round = () => {
      for (let call = 0; call < calls; call++) assert.equal(kernels.lastX(points), 3);
    };
    return () => best(round) / calls;
  },
};

if (work === "peak") {
  console.log(peak(Number(length)));
} else {
  const prepare = WORKS[work] ?? assert.fail(`the work is peak or one of ${Object.keys(WORKS).join(", ")}`);
  const turn = prepare(Number(length));
  // Waiting this way keeps the event loop from turning.
  while (readSync(0, Buffer.alloc(1)) > 0) writeSync(1, `${turn()}\n`);
}
