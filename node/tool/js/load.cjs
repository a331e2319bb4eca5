// The exports of the package `bindgen-fut`. Node finds their names in the last line, so `import` works too.
"use strict";

const { existsSync } = require("node:fs");
const { join } = require("node:path");
const { fileURLToPath } = require("node:url");
const { exportsOf } = require("../../src/js/api.cjs");
const { errorClasses, makeError, nameErrors } = require("../../src/js/errors.cjs");
const { tierMembers } = require("./tiers.cjs");

/** @import { Loader, Outcome } from "./native.js" */

const FOLDER = join(__dirname, "../..");
const ADDON = join(FOLDER, "built/addon.node");
if (!existsSync(ADDON)) throw new Error(`bindgen-fut has not been built; run \`npm run prepare\` in ${FOLDER}`);

/** @type {Loader} */
const loader = require(ADDON);

const { FutharkError, ProgramError, ConsumedError, ContextError } = errorClasses;
class CompileError extends FutharkError {}
nameErrors({ CompileError });

/**
 * The path of a file URL, which `import.meta.resolve` gives as a string. Any other value stays as it is.
 * @param {unknown} value
 */
function pathOf(value) {
  const isUrl = value instanceof URL || (typeof value === "string" && value.startsWith("file://"));
  return isUrl ? fileURLToPath(value) : value;
}

/**
 * The addon's arguments for those of `load`.
 * @param {unknown} program
 * @param {unknown} options
 * @returns {Parameters<Loader["load"]>}
 */
function requestOf(program, options) {
  const path = pathOf(program);
  if (typeof path === "string") return [path, forAddon(options === undefined ? {} : options)];
  if (!isRecord(program)) return [undefined, {}];
  if (options !== undefined) throw new TypeError("the options for source text go in the same object as `source`");
  return [undefined, forAddon(program)];
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !ArrayBuffer.isView(value);
}

/** @param {unknown} options */
function forAddon(options) {
  if (!isRecord(options)) return options;
  const { compiler, library, symbols, fallbacks } = options;
  const paths = { compiler: pathOf(compiler), library: pathOf(library), symbols: pathOf(symbols) };
  if (fallbacks !== undefined && !isRecord(fallbacks)) throw new TypeError("`fallbacks` is an object of policies");
  return { ...options, ...paths, fallbacks: Object.entries(fallbacks ?? {}).map((pair) => pair.join("=")) };
}

/** @param {Outcome} outcome */
function moduleOf(outcome) {
  if ("class" in outcome) {
    const { class: name, message } = outcome;
    throw name === "CompileError" ? new CompileError(message) : makeError(name, message);
  }
  for (const text of outcome.warnings) process.emitWarning(text.trimEnd(), "FutharkWarning");
  if (outcome.explanation) process.stderr.write(outcome.explanation);
  return exportsOf(outcome.addon, tierMembers(outcome.tiers));
}

/**
 * @param {unknown} program
 * @param {unknown} [options]
 */
function load(program, options) {
  return moduleOf(loader.load(...requestOf(program, options)));
}

const promises = {
  /**
   * @param {unknown} program
   * @param {unknown} [options]
   */
  async load(program, options) {
    return moduleOf(await loader.loadAsync(...requestOf(program, options)));
  },
};

module.exports = { load, promises, CompileError, FutharkError, ProgramError, ConsumedError, ContextError };
