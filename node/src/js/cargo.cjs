// What the scripts that build an addon share.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

/**
 * Runs a release build, and gives a way to find its files, wherever Cargo's settings put them.
 * @param {string[]} options
 * @param {string} tarball Where to get a package that needs no compiler.
 * @returns {(kind: "bin" | "cdylib", name?: string) => string}
 */
function buildWithCargo(options, tarball) {
  const args = ["build", "--release", "--message-format", "json-render-diagnostics", ...options];
  const { error, status, stdout } = spawnSync("cargo", args, {
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (error && "code" in error && error.code === "ENOENT") {
    throw new Error(`can't find \`cargo\`; install Rust from https://rustup.rs, or install ${tarball}`);
  }
  if (error) throw new Error(`can't run \`cargo\`: ${error.message}`);
  if (status !== 0) throw new Error("`cargo` failed; its messages are above");

  /** @type {{ target?: { kind: string[], name: string }, filenames?: string[] }[]} */
  const messages = stdout.split("\n").flatMap((line) => (line.startsWith("{") ? [JSON.parse(line)] : []));
  return (kind, name) => {
    const built = messages.findLast(({ target }) => target?.kind.includes(kind) && (!name || target.name === name));
    const file = built?.filenames?.[0];
    if (file === undefined) throw new Error(`\`cargo\` did not say where it put ${name ?? "the addon"}`);
    return file;
  };
}

/**
 * A running program may have the old file mapped, so it is replaced and not overwritten.
 * @param {string} source
 * @param {string} destination
 */
function putInPlace(source, destination) {
  const fresh = `${destination}.${process.pid}`;
  fs.copyFileSync(source, fresh);
  fs.renameSync(fresh, destination);
}

/**
 * Runs the body of a script, whose failure is shown with no stack.
 * @param {() => void} body
 */
function runScript(body) {
  try {
    body();
  } catch (error) {
    console.error(`error: ${error instanceof Error ? error.message : error}`);
    process.exitCode = 1;
  }
}

module.exports = { buildWithCargo, putInPlace, runScript };
