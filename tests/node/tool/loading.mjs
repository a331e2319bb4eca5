// The arguments, errors and warnings of `load`, and how loaded modules get along.
import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import * as tool from "bindgen-fut";

const { load, promises, CompileError, FutharkError, ProgramError } = tool;

const NEXT = "entry next (x: i32) = x + 1";
const UNUSED = "entry first (x: i32) (spare: i32) = x";

/** Its `count` adds `step` to each number. */
const counter = (step) => `
  type~ tally = {counts: []i32}
  type~ maybe = #none | #some ([]i32)
  entry start (counts: []i32) : tally = {counts}
  entry count (t: tally) : tally = {counts = map (+ ${step}) t.counts}
  entry none : maybe = #none : #none | #some ([0]i32)
  entry is_none (m: maybe) = match m case #none -> true case _ -> false
  entry at (xs: []i32) (i: i64) = xs[i]`;

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

/** Both kinds of `load` fail with `expected`, and the async one only by its promise. */
async function refuses(args, expected) {
  assert.throws(() => load(...args), expected);
  await assert.rejects(promises.load(...args), expected);
}

async function warningsOf(options) {
  const warnings = [];
  const listener = ({ name, message }) => warnings.push(`${name}: ${message}`);
  process.on("warning", listener);
  load(options);
  await setImmediate();
  process.off("warning", listener);
  return warnings;
}

test("import and require give the same exports", () => {
  const required = createRequire(import.meta.url)("bindgen-fut");
  assert.deepEqual({ ...tool }, { ...tool, ...required });
});

test("a path or a file URL, however the files were saved", async () => {
  write("my programs/é #1/step.fut", "\ufeffdef step : i32 = 2\r\n");
  const path = write(
    "my programs/é #1/two words.fut",
    '\ufeffimport "step"\r\n-- Steps.\r\nentry next x = x + step\r\n',
  );
  for (const given of [path, pathToFileURL(path), pathToFileURL(path).href]) assert.equal(load(given).next(1), 3);
  assert.equal((await promises.load(path, { backend: "jit", safe: undefined })).next(1), 3);
});

test("source text imports files from beside its name", () => {
  write("lib/step.fut", "def step : i32 = 5");
  assert.equal(load({ source: '\ufeffimport "lib/step"\r\nentry next x = x + step' }).next(1), 6);
  assert.equal(load({ source: 'import "step" entry next x = x + step', name: "lib/main" }).next(1), 6);
});

test("a compile error has the diagnostic", async () => {
  await refuses([{ source: `${NEXT}\nentry wrong : i32 = missing`, name: "typo" }], (error) => {
    assert.ok(error instanceof CompileError && error instanceof FutharkError);
    assert.equal(error.name, "CompileError");
    assert.match(error.message, /typo\.fut:2:21.*entry wrong : i32 = missing/s);
    return true;
  });
});

test("a file or a tool that is missing is named", async () => {
  await refuses(["absent.fut"], { name: "CompileError", message: /can't read absent\.fut/ });
  await refuses([{ source: NEXT, compiler: "absent-futhark" }], { name: "FutharkError", message: /absent-futhark/ });
});

test("wrong arguments are refused", async () => {
  for (const [args, name, message] of [
    [[], "TypeError", /needs a path, a file URL, or an object with a `source`/],
    [[Buffer.from(NEXT)], "TypeError", /needs a path/],
    [[{ name: "next" }], "TypeError", /needs a path/],
    [[new URL("data:,")], "TypeError", /file/],
    [["next.fut", null], "TypeError", /`options`: expected an object, but got null/],
    [["next.fut", { source: NEXT }], "TypeError", /take the place of a path/],
    [[{ source: NEXT }, { safe: true }], "TypeError", /in the same object as `source`/],
    [[{ source: NEXT, name: "" }], "RangeError", /option `name`: "" names no file/],
    [[{ source: 1 }], "TypeError", /option `source`: expected a string, but got a number/],
    [["next.fut", { optimize: false }], "TypeError", /unknown option `optimize`; `load` takes .*optimise/],
    [["next.fut", { entries: ["a", 1] }], "TypeError", /option `entries`: index 1: expected a string/],
    [["next.fut", { backend: "wasm" }], "RangeError", /option `backend`: "wasm" is not one of \["jit", "c"/],
    [["next.fut", { backend: "jit", compiler: "futhark" }], "TypeError", /can't go with `compiler`/],
    [["next.fut", { backend: "hip" }], "TypeError", /set `compiler` to "futhark"/],
    [["next.fut", { library: pathToFileURL("next.so") }], "FutharkError", /goes with a manifest/],
  ]) {
    await refuses(args, { name, message });
  }
});

test("warnings are emitted, hidden or denied", async () => {
  assert.match((await warningsOf({ source: UNUSED })).join(), /^FutharkWarning: .*`spare`/s);
  assert.deepEqual(await warningsOf({ source: UNUSED, warnings: "hide" }), []);
  assert.throws(() => load({ source: UNUSED, warnings: "deny" }), CompileError);
});

test("options reach the compiler", (t) => {
  assert.equal(load({ source: "def next (x: i32) = x + 1", entries: ["next"] }).next(1), 2);
  const unchecked = "entry check (x: i32) = #[unsafe] assert (x > 0) x";
  assert.equal(load({ source: unchecked }).check(0), 0);
  assert.throws(() => load({ source: unchecked, safe: true }).check(0), ProgramError);
  const loops = { source: "entry norm (xs: []f32) = f32.sum (map (\\x -> x * x) xs)", explain: true };
  const { mock } = t.mock.method(process.stderr, "write", () => true);
  load(loops);
  load({ ...loops, optimise: false });
  assert.deepEqual(
    mock.calls.map((call) => /fused/.test(call.arguments[0])),
    [true, false],
  );
});

test("the event loop turns while promises.load compiles", async () => {
  const loading = promises.load({ source: NEXT });
  // Promise jobs all run before the loop turns, so no chain of them can outlast a load that waits for the loop.
  const jobs = async () => {
    for (let at = 0; at < 100; at++) await null;
    return "pending";
  };
  assert.equal(await Promise.race([loading, jobs()]), "pending");
  assert.equal((await loading).next(1), 2);
});

test("an edited file gives a new module, whose values cross only as bytes", () => {
  const [first, second] = [1, 10].map((step) => load(write("edited/counter.fut", counter(step))));
  const old = first.count(first.start([0]));
  assert.deepEqual(first.count(old).counts.toArray(), [2]);
  assert.deepEqual(second.count(second.Tally.fromBytes(old.toBytes())).counts.toArray(), [11]);

  const foreign = { name: "TypeError", message: /of `counter`, but got one of another module/ };
  assert.throws(() => second.count(old), foreign);
  assert.throws(() => second.count({ counts: old.counts }), foreign);
  assert.throws(() => second.isNone(first.none()), foreign);
  assert.throws(() => second.futhark.defaultContext().adopt(old), foreign);
  assert.throws(() => new second.Tally({ counts: [1] }, new first.Context()), foreign);
  assert.throws(() => second.at([1], 1), ProgramError);
  assert.equal(first.ProgramError, ProgramError);
});

test("workers load modules, and may end while they do", async () => {
  const start = (body) => new Worker(`(${body})(require("bindgen-fut"), require("node:worker_threads"))`, options);
  const options = { eval: true, workerData: counter(3) };
  const sender = start(async ({ promises }, { parentPort, workerData }) => {
    const { count, start } = await promises.load({ source: workerData });
    parentPort.postMessage(count(start([1])).toBytes());
  });
  const sent = once(sender, "message");
  const quitter = start(({ load, promises }, { parentPort, workerData }) => {
    load({ source: workerData }).promises.start([1]);
    promises.load({ source: workerData });
    parentPort.postMessage("busy");
    for (;;);
  });
  await once(quitter, "message");
  assert.equal(await quitter.terminate(), 1);
  const [bytes] = await sent;
  assert.deepEqual(
    load({ source: counter(3) })
      .Tally.fromBytes(bytes)
      .counts.toArray(),
    [4],
  );
});

test("vendors, symbols and fallbacks", async () => {
  const source = "#[dispatch(dot)] entry dot [n] (xs: [n]f32) (_ys: [n]f32) = 0f32";
  const symbols = pathToFileURL(write("my symbols/symbols.toml", "dot.fallback = 'builtin'"));
  for (const [options, sum, isRegistered] of [
    [{}, 0, false],
    [{ vendors: ["blas"], optimise: false }, 11, true],
    [{ symbols }, 11, false],
    [{ symbols, fallbacks: { dot: "generic" } }, 0, false],
  ]) {
    const { dot, futhark } = load({ source, ...options });
    assert.deepEqual([dot([1, 2], [3, 4]), futhark.isRegistered("dot")], [sum, isRegistered]);
  }
  await refuses([{ source, fallbacks: { dot: "none" } }], CompileError);
  await refuses([{ source, fallbacks: { dot: "fast" } }], RangeError);
  await refuses([{ source, fallbacks: ["dot"] }], TypeError);
  await refuses([{ source, vendors: ["mkl"] }], /not a vendor/);
});
