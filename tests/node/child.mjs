// Runs a function in a process or a worker of its own. Only its text goes there, so it is given all that it needs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { Worker } from "node:worker_threads";

/** So many rounds of `spin` take years, so that a test which waits for them times out. */
export const FOR_EVER = 2 ** 52;

/** A script that runs `body(sim, ...args)`. */
export const scriptOf = (body, ...args) => `(${body})(require("sim"), ...${JSON.stringify(args)})`;

/** Starts a process, which is killed if it hangs. `ended` gives its exit code or signal, and its standard error. */
export function startScript(script, env = {}) {
  const options = { env: { ...process.env, ...env }, timeout: 120_000, killSignal: "SIGKILL" };
  const child = spawn(process.execPath, ["-e", script], options);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const outcome = Promise.all([once(child, "close"), text(child.stderr)]);
  return {
    child,
    nextLine: async () => (await lines.next()).value,
    ended: outcome.then(([[code, signal], stderr]) => [code ?? signal, stderr]),
  };
}

/** Starts `body(sim, ...args)` in a process. */
export const inProcess = (body, args = [], env = {}) => startScript(scriptOf(body, ...args), env);

/** Starts `body(sim, ...args)` in a worker. */
export const inWorker = (body, ...args) => new Worker(scriptOf(body, ...args), { eval: true });
