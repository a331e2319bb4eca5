// Compiles the addon of the generated package in the current folder.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

/**
 * Runs a program with its messages on standard error, and gives its standard output.
 * @param {string} program
 * @param {string[]} args
 * @param {string} remedy How to get the program.
 */
function run(program, args, remedy) {
  const { error, status, stdout } = spawnSync(program, args, {
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (error && "code" in error && error.code === "ENOENT") throw new Error(`can't find \`${program}\`; ${remedy}`);
  if (error) throw new Error(`can't run \`${program}\`: ${error.message}`);
  if (status !== 0) throw new Error(`\`${program}\` failed; its messages are above`);
  return stdout;
}

/** Gives the path of the shared library, wherever Cargo's settings put it. */
function compile() {
  const args = ["build", "--release", "--message-format", "json-render-diagnostics"];
  const remedy = "install Rust from https://rustup.rs, or install the tarball that `bindgen-fut --build` makes";
  const lines = run("cargo", args, remedy).split("\n");
  /** @type {{ target?: { kind: string[] }, filenames?: string[] }[]} */
  const messages = lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  const library = messages.findLast(({ target }) => target?.kind.includes("cdylib"))?.filenames?.[0];
  if (library === undefined) throw new Error("`cargo` did not say where it put the addon");
  return library;
}

/**
 * Puts the addon in place, and removes those of earlier versions of the library.
 * @param {string} library
 * @param {string} addon
 */
function install(library, addon) {
  // A running program may have the old file mapped, so it is replaced and not overwritten.
  const fresh = `${addon}.${process.pid}`;
  fs.copyFileSync(library, fresh);
  fs.renameSync(fresh, addon);
  for (const name of fs.readdirSync(".")) {
    if (name !== addon && /^bf_\w+_[0-9a-f]{8}\.node$/.test(name)) fs.rmSync(name);
  }
}

try {
  const { addon } = JSON.parse(fs.readFileSync("package.json", "utf8")).futhark;
  install(compile(), addon);
} catch (error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exitCode = 1;
}
