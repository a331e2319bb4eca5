// Contexts, their settings, and how async calls and workers share them.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtemp, readFile, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import * as sim from "sim";

const onGpu = ["opencl", "cuda", "hip"].includes(sim.futhark.backend);

test("settings are checked", () => {
  for (const [options, name, message] of [
    [{ thread: 2 }, "TypeError", /unknown option `thread`; a context takes threads, device/],
    [{ threads: "2" }, "TypeError", /option `threads`/],
    [{ threads: 0 }, "RangeError", /threads must be from 1/],
    [{ profiling: 1 }, "TypeError", /option `profiling`: expected a boolean/],
    [{ buildOptions: [1] }, "TypeError", /option `buildOptions`: index 0/],
    [{ tuningParams: { tile: -1 } }, "RangeError", /`tile`: -1 is negative/],
    [{ tuningParams: { tile: 1 } }, "RangeError", /no tuning parameter `tile`/],
    [{ cacheFile: "a\0b" }, "RangeError", /NUL/],
    [null, "TypeError", /argument `options`/],
  ]) {
    assert.throws(() => new sim.Context(options), { name, message });
  }
  assert.equal(new sim.Context({ threads: 1, device: undefined, debugging: false, logging: false }).add(1, 2), 3);
});

test("a device that isn't there is an error", () => {
  for (const [option, exists] of Object.entries({ device: onGpu, platform: sim.futhark.backend === "opencl" })) {
    assert.throws(() => new sim.Context({ [option]: "absent" }), exists ? sim.ContextError : /has no choice of/);
  }
});

test("the log, and on a GPU the kernel cache and tuning parameters", async (t) => {
  const folder = await mkdtemp(join(tmpdir(), "sim-"));
  t.after(() => rm(folder, { recursive: true }));
  const [logFile, cacheFile] = [join(folder, "log"), join(folder, "cache")];
  assert.deepEqual(Object.keys(sim.futhark.tuningParams), Object.keys(sim.promises));
  const [tuned = "default_thread_block_size"] = sim.futhark.tuningParams.scale;
  const gpuOptions = onGpu && { tuningParams: { [tuned]: 32 }, buildOptions: ["-DUNUSED=1"] };
  const context = new sim.Context({ logFile, cacheFile, debugging: true, ...gpuOptions });
  assert.deepEqual(context.extent([1, 2]), [1, 2]);
  context.scale(2, [1, 2])[Symbol.dispose]();
  context.close();
  assert.notEqual(await readFile(logFile, "utf8"), "");
  if (onGpu) assert.ok((await stat(cacheFile)).size > 0);
});

test("profiling and upkeep", () => {
  const context = new sim.Context({ profiling: true });
  context.pauseProfiling();
  context.resumeProfiling();
  const xs = context.scale(2, [1, 2]);
  context.sync();
  context.clearCaches();
  assert.ok("memory" in JSON.parse(context.report()));
  assert.deepEqual(xs.toArray(), [2, 4]);
});

test("a call runs where its handles are, and adopt moves them", async () => {
  const [home, away] = [new sim.Context(), new sim.Context()];
  const state = sim.step(home.start([1]));
  assert.equal(home.dot(state.samples, [3]), 6);
  assert.throws(() => sim.dot(state.samples, away.primes()), { name: "ContextError", message: /`ys`.*adopt/ });
  await assert.rejects(away.promises.step(state), sim.ContextError);
  assert.deepEqual([(await away.promises.step(away.adopt(state))).rounds, state.rounds], [2, 1]);
  assert.equal(away.step(new sim.State({ samples: [1], rounds: 4 }, away)).rounds, 5);
  assert.equal(away.total(new sim.FutharkArray([1, 2], "i32", 1, away)), 3);
  assert.throws(() => away.adopt([1]), TypeError);
});

test("a closed context refuses calls, and its handles stay readable", async () => {
  const context = new sim.Context();
  const xs = context.scale(2, [1, 2]);
  context[Symbol.dispose]();
  context.close();
  assert.ok(context.isClosed());
  assert.throws(() => context.add(1, 2), sim.ContextError);
  assert.throws(() => sim.poke(xs, 0, 1), sim.ContextError);
  await assert.rejects(context.promises.add(1, 2), sim.ContextError);
  assert.deepEqual(xs.toArray(), [2, 4]);
});

test("the default context is made again once it is closed", () => {
  const context = sim.futhark.defaultContext();
  assert.equal(context.dot(sim.primes(), [1, 1, 1, 1]), 17);
  context.close();
  assert.equal(sim.add(1, 2), 3);
});

test("async calls in one context finish in order, and hold up no file operation", async () => {
  const finished = [];
  const spins = [300_000_000, ...Array(15).fill(1)].map((rounds) => sim.promises.spin(rounds));
  const calls = spins.map((spin, at) => spin.then(() => finished.push(at)));
  await Promise.all([...calls, stat(".").then(() => finished.push("file"))]);
  assert.deepEqual(finished, ["file", ...spins.keys()]);
});

test("workers have their own contexts, and may end at any time", async () => {
  const start = (body) => {
    const code = `const { parentPort, workerData } = require("node:worker_threads"); const sim = require("sim"); ${body}`;
    return new Worker(code, { eval: true, workerData: sim.start([1]).toBytes() });
  };
  const stepper = start(
    "globalThis.kept = sim.step(sim.State.fromBytes(workerData)); parentPort.postMessage(kept.toBytes())",
  );
  const [[stored], [code]] = await Promise.all([once(stepper, "message"), once(stepper, "exit")]);
  assert.deepEqual([sim.State.fromBytes(stored).samples.toArray(), code], [[2], 0]);

  const spinner = start(`
    globalThis.kept = sim.scale(1, new Float32Array(1 << 16)).intoTypedArray();
    for (let i = 0; i < 1000; i++) sim.promises.spin(50_000_000);
    parentPort.postMessage("busy");`);
  await once(spinner, "message");
  assert.equal(await spinner.terminate(), 1);
  assert.equal(sim.add(1, 2), 3);
});
