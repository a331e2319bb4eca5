// Worker threads, and the buffers of `intoTypedArray()` as they move between owners.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { setImmediate, setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import * as sim from "sim";
import { FOR_EVER, inProcess, inWorker, scriptOf, startScript } from "./child.mjs";

setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

const LENGTH = 1 << 18;
const ones = new Float32Array(LENGTH).fill(1);
const isAll = (value, buffer) => buffer.byteLength === 4 * LENGTH && new Float32Array(buffer).every((x) => x === value);
const callsV8 = process.platform === "linux" && process.arch === "x64";
const cannotTransfer = !callsV8 && "Node-API's external buffers stay in their thread";

/** Frees whatever can be freed, and has the library write over it. */
async function churn() {
  for (let round = 0; round < 3; round++) {
    collect();
    await setImmediate();
    Array.from({ length: 4 }, () => sim.scale(-1, ones));
  }
}

test("several workers load the package at once, and pass stored values", async () => {
  const stepper = (sim) => {
    const { parentPort } = require("node:worker_threads");
    parentPort.once("message", async (stored) => {
      globalThis.kept = await sim.promises.step(sim.step(sim.State.fromBytes(stored)));
      const stepped = globalThis.kept.toBytes();
      parentPort.postMessage(stepped, [stepped.buffer]);
    });
  };
  const results = [10, 20, 30, 40].map(async (first) => {
    const worker = inWorker(stepper);
    worker.postMessage(sim.start([first]).toBytes());
    const [[stored], [code]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
    return code || sim.State.fromBytes(stored).samples.get(0);
  });
  assert.deepEqual(await Promise.all(results), [12, 22, 32, 42]);
});

test("a worker is terminated in the middle of sync and async calls", async () => {
  const busy = (sim, isAsync) => {
    const xs = new Float32Array(1 << 16).fill(1);
    const work = async ({ scale, start, step }) => {
      for (;;) globalThis.kept = [(await scale(2, xs)).intoTypedArray(), await step(await start(xs))];
    };
    require("node:worker_threads").parentPort.postMessage("busy");
    for (let call = 0; call < 4; call++) work(isAsync ? sim.promises : sim);
  };
  for (let round = 0; round < 8; round++) {
    const worker = inWorker(busy, round % 2 === 1);
    await once(worker, "message");
    await setTimeout(3 * round);
    assert.equal(await worker.terminate(), 1);
  }
  assert.equal(await sim.promises.dot(ones, ones), LENGTH);
});

test("a worker's end doesn't wait for its async call, even if no other thread has the package", async () => {
  const spin = (sim, rounds) => {
    sim.promises.spin(rounds);
    new sim.Context().promises.spin(3_000_000);
    require("node:worker_threads").parentPort.postMessage("busy");
  };
  const terminate = (code) => {
    const worker = new (require("node:worker_threads").Worker)(code, { eval: true });
    worker.once("message", () => worker.terminate().then(() => setTimeout(() => {}, 100)));
  };
  const script = `(${terminate})(${JSON.stringify(scriptOf(spin, FOR_EVER))})`;
  assert.deepEqual(await startScript(script).ended, [0, ""]);
});

test("a buffer moves to another thread, and outlives the one that made it", { skip: cannotTransfer }, async () => {
  const worker = inWorker((sim) => {
    const { parentPort } = require("node:worker_threads");
    parentPort.once("message", (xs) => {
      const { buffer } = sim.scale(3, xs).intoTypedArray();
      parentPort.postMessage(buffer, [buffer]);
    });
  });
  const sent = sim.scale(2, ones).intoTypedArray();
  worker.postMessage(sent, [sent.buffer]);
  assert.equal(sent.length, 0);
  const [[received]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
  await churn();
  assert.ok(isAll(6, received));
});

test("a worker that drops the buffers it is sent frees them", { skip: cannotTransfer }, async () => {
  const sink = () => {
    const { parentPort } = require("node:worker_threads");
    parentPort.on("message", () => parentPort.postMessage("dropped"));
  };
  const send = async (sim, code) => {
    const worker = new (require("node:worker_threads").Worker)(code, { eval: true });
    const xs = new Float32Array(4 << 20).fill(1);
    for (let round = 0; round < 80; round++) {
      const { buffer } = sim.identity(xs).intoTypedArray();
      worker.postMessage(buffer, [buffer]);
      await require("node:events").once(worker, "message");
    }
    console.log(String(process.resourceUsage().maxRSS >> 10));
    process.exit();
  };
  const mebibytes = Number(await inProcess(send, [scriptOf(sink)]).nextLine());
  assert.ok(mebibytes < 700, `sending 1280 MiB took ${mebibytes}`);
});

test("memory stays with the buffer that it has moved to, once the first is detached and collected", async () => {
  const made = (value) => sim.scale(value, ones).intoTypedArray();
  const stream = new ReadableStream({ type: "bytes", start: (it) => it.enqueue(new Uint8Array(made(2).buffer)) });
  const moved = [(await stream.getReader().read()).value.buffer];
  if (!cannotTransfer) moved.push(((buffer) => structuredClone(buffer, { transfer: [buffer] }))(made(2).buffer));
  if ("transfer" in ArrayBuffer.prototype) {
    moved.push(made(2).buffer.transfer());
    const longer = made(2).buffer.transfer(8 * LENGTH);
    moved.push(longer.transfer(4 * LENGTH));
  }
  await churn();
  for (const buffer of moved) assert.ok(isAll(2, buffer));
});
