// Hot entries move from the JIT to C. Each test has a folder, a cache and a C compiler of its own.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { load } from "bindgen-fut";

const source = `
  entry spin (n: i64) = loop x = 1u32 for i < n do x * x + u32.i64 i
  entry thirds (xs: []f32) = map (/ 3) xs
  entry next (x: i32) = x + 1`;

/**
 * Has `CC` name a script, which runs in the folder that this gives.
 * @param {string} body
 */
function useCompiler(body) {
  const folder = mkdtempSync(resolve("tiers "));
  writeFileSync(join(folder, "cc"), `#!/bin/sh\ncd "\${0%/*}"\necho >>runs\n${body}\n`, { mode: 0o700 });
  const variables = { CC: join(folder, "cc"), BINDGEN_FUT_CACHE: join(folder, "cache"), BINDGEN_FUT_JIT_ONLY: "0" };
  Object.assign(process.env, variables);
  return folder;
}

/** @param {() => unknown} holds */
async function until(holds) {
  for (const start = performance.now(); !holds(); await sleep(5)) assert.ok(performance.now() - start < 120_000);
}

test("a hot entry moves, handles carry on, and another module finds it in the cache", async () => {
  const folder = useCompiler('exec cc "$@"');
  const { spin, thirds, futhark, promises } = load({ source });
  const [expected, handle] = [spin(5_000_000), thirds([1, 2, 7])];
  const again = thirds(handle).toArray();
  await until(() => spin(5_000_000) === expected && futhark.tiers().spin.name === "c");
  assert.equal(await promises.spin(5_000_000), expected);
  assert.deepEqual(futhark.tiers().thirds, { name: "jit", reason: "it has not run for long enough" });
  assert.equal(await futhark.waitForC(), true);
  assert.deepEqual([futhark.tiers().thirds.name, futhark.tiers().next.name], ["c", "jit"]);
  assert.deepEqual(thirds(handle).toArray(), again);

  const other = load({ source });
  other.spin(1);
  await until(() => other.futhark.tiers().spin.name === "c");
  assert.deepEqual([other.spin(5_000_000), readFileSync(join(folder, "runs")).length], [expected, 2]);
});

test("the JIT carries on after a failure, with no compiler, and when it is asked for", async () => {
  const folder = useCompiler("echo no licence; exit 1");
  const [failing, asked] = [load({ source }), load({ source, backend: "jit" })];
  process.env.CC = "absent";
  const lacking = load({ source });
  for (const [module, reason] of [
    [asked, /by name/],
    [lacking, /can't find the program `absent`/],
    [failing, /no licence/],
  ]) {
    assert.equal(existsSync(join(folder, "runs")), false);
    assert.equal(await module.futhark.waitForC({ entries: ["spin"] }), false);
    assert.match(module.futhark.tiers().spin.reason, reason);
    assert.equal(module.spin(2), 2);
  }
});

test("a process ends in silence without waiting for a build, and leaves nothing", async () => {
  const folder = useCompiler("sleep 600 & echo $! >next; mv next pid; wait");
  const script = `
    const { futhark } = require("bindgen-fut").load(${JSON.stringify({ source })});
    futhark.waitForC({ entries: ["spin"], timeout: 0 });
    process.stdin.resume();`;
  const child = spawn(process.execPath, ["-e", script]);
  let printed = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (printed += text));
  await until(() => existsSync(join(folder, "pid")));
  child.stdin.end();
  assert.deepEqual([...(await once(child, "close")), printed], [0, null, ""]);
  const commandLine = `/proc/${readFileSync(join(folder, "pid"), "utf8").trim()}/cmdline`;
  const isRunning = () => {
    try {
      return readFileSync(commandLine).length > 0;
    } catch {
      return false;
    }
  };
  await until(() => !isRunning() && readdirSync(join(folder, "cache/loaded/scratch")).length === 0);
});

test("wrong options are refused", async () => {
  const { waitForC } = load({ source, backend: "jit" }).futhark;
  for (const options of ["spin", ["spin"], { entry: "spin" }, { entries: "spin" }, { timeout: "1" }]) {
    await assert.rejects(waitForC(options), TypeError);
  }
  for (const options of [{ entries: ["spun"] }, { timeout: -1 }]) await assert.rejects(waitForC(options), RangeError);
});
