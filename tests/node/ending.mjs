// However a process ends, it does so promptly, with the right status and nothing on standard error.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import * as sim from "sim";
import { FOR_EVER, inProcess, scriptOf } from "./child.mjs";

/** Leaves every kind of object alive, and as many again for the collector. */
function litter(sim) {
  const xs = new Float32Array(1 << 16).fill(1);
  const closed = new sim.Context();
  const some = () => [sim.start(xs), sim.search(xs, 1), sim.spawn(9), sim.scale(2, xs).intoTypedArray()];
  globalThis.kept = [some(), new sim.Context(), closed.scale(2, xs), closed.scale(2, xs).intoTypedArray()];
  some();
  closed.close();
}

const afterLitter = (body) => `(sim, ...args) => { (${litter})(sim); (${body})(sim, ...args); }`;

test("the end of the script, process.exit and an uncaught error, with live handles", async () => {
  const fail = (sim) => sim.gather([1], [7]);
  for (const env of [{}, { BINDGEN_FUT_NODE_API_ONLY: "1" }]) {
    assert.deepEqual(await inProcess(litter, [], env).ended, [0, ""]);
  }
  const exit = () => process.exit(3);
  assert.deepEqual(await inProcess(afterLitter(exit)).ended, [3, ""]);
  const [code, stderr] = await inProcess(afterLitter(fail)).ended;
  assert.equal(code, 1);
  assert.match(stderr, /ProgramError/);
});

test("the end of the script waits for async calls", async () => {
  const { nextLine, ended } = inProcess((sim) => {
    sim.promises.spin(10_000_000);
    sim.promises.scale(2, [4]).then((xs) => console.log(String(xs.get(0))));
  });
  assert.deepEqual([await nextLine(), await ended], ["8", [0, ""]]);
});

test("process.exit waits for no async call, running or queued, here or in a worker", async () => {
  const busy = (sim, rounds) => {
    sim.promises.spin(rounds);
    sim.promises.step({ samples: [1], rounds: 0 });
    require("node:worker_threads").parentPort?.postMessage("busy");
  };
  const exit = (_, code) => {
    const worker = new (require("node:worker_threads").Worker)(code, { eval: true });
    worker.once("message", () => process.exit(3));
  };
  const body = `(sim, rounds, code) => { (${busy})(sim, rounds); (${exit})(sim, code); }`;
  assert.deepEqual(await inProcess(afterLitter(body), [FOR_EVER, scriptOf(busy, FOR_EVER)]).ended, [3, ""]);
});

/** Starts a process, and sends it the signal of Ctrl-C soon after its first line. */
async function interrupted(body, ...args) {
  const started = inProcess(afterLitter(body), args);
  assert.equal(await started.nextLine(), "calling");
  await setTimeout(30);
  started.child.kill("SIGINT");
  return started;
}

test("Ctrl-C with no handler ends a sync or an async call at once", async () => {
  const spin = (sim, isAsync, rounds) => {
    console.log("calling");
    (isAsync ? sim.promises : sim).spin(rounds);
  };
  for (const isAsync of [false, true]) {
    assert.deepEqual(await (await interrupted(spin, isAsync, FOR_EVER)).ended, ["SIGINT", ""]);
  }
});

test("a handler of Ctrl-C runs during an async call, and can use another context and exit", async () => {
  const { nextLine, ended } = await interrupted((sim, rounds) => {
    process.on("SIGINT", () => {
      console.log(String(new sim.Context().add(1, 2)));
      process.exit(130);
    });
    sim.promises.spin(rounds);
    console.log("calling");
  }, FOR_EVER);
  assert.deepEqual([await nextLine(), await ended], ["3", [130, ""]]);
});

test("a handler of Ctrl-C runs after sync calls, whose results are unharmed", async () => {
  const { child, nextLine, ended } = await interrupted((sim) => {
    const { existsSync } = require("node:fs");
    const waiting = setInterval(() => {}, 1000);
    process.on("SIGINT", () => {
      console.log("handled");
      clearInterval(waiting);
    });
    const [xs, sums] = [new Float32Array(1 << 20).fill(1), new Set()];
    console.log("calling");
    do sums.add(sim.dot(xs, xs));
    while (!existsSync(`interrupted-${process.pid}`));
    console.log([...sums].join());
  });
  await setTimeout(30);
  await writeFile(`interrupted-${child.pid}`, "");
  assert.deepEqual([await nextLine(), await nextLine(), await ended], [String(1 << 20), "handled", [0, ""]]);
});

test("a child that is forked during an async call gets stored values, and harms no handle", async () => {
  const answer = (sim) => {
    process.once("message", (stored) => {
      process.send(sim.step(sim.State.fromBytes(stored)).toBytes(), () => process.disconnect());
    });
  };
  await writeFile("answer.cjs", scriptOf(answer));
  const state = sim.start([1, 2]);
  const [stored, running] = [state.toBytes(), sim.promises.spin(50_000_000)];
  const child = fork("answer.cjs", { serialization: "advanced", execArgv: [] });
  child.send(stored);
  const [[stepped], [code]] = await Promise.all([once(child, "message"), once(child, "exit"), running]);
  assert.deepEqual([code, sim.State.fromBytes(stepped).samples.toArray()], [0, [2, 2]]);
  assert.deepEqual(state.samples.toArray(), [1, 2]);
});
