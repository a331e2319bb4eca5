// Arranges an addon's native functions into the exports of a package.
"use strict";

const { existsSync } = require("node:fs");
const { dirname } = require("node:path");
const { defineContext } = require("./context.cjs");
const { errorClasses, makeError } = require("./errors.cjs");
const { defineHandles } = require("./handles.cjs");
const { mayHandOver } = require("./handover.cjs");

/** @import { Addon, Host, Native } from "./native.js" */

/**
 * The addon refers to its host only weakly, so each way into it keeps the host alive.
 * @type {WeakMap<object, Host>}
 */
const hosts = new WeakMap();

/**
 * The exports for an addon's library.
 * @param {Addon} addon
 * @param {object} [more] Further members of `futhark`.
 * @returns {Record<string, unknown>}
 */
function exportsOf(addon, more) {
  /** @type {Host} */
  const host = {
    error: makeError,
    instance: (type) => handles.instanceOf(type),
    buffer: (byteLength) => new ArrayBuffer(byteLength),
    mayHandOver,
  };
  const native = addon(host);
  hosts.set(native, host);

  /** @type {import("./native.js").Description} */
  const { backend, types, entries, registered = [] } = JSON.parse(native.description);
  /** @param {Parameters<Native["entry"]>[1]} options */
  const functions = (options) => {
    const named = entries.map(({ name, params }, position) => {
      const entry = native.entry(position, options);
      hosts.set(entry, host);
      return [name, Object.defineProperty(entry, "length", { value: params.length })];
    });
    return Object.fromEntries(named);
  };

  const handles = defineHandles(native, types);
  const { Context, defaultContext } = defineContext(native, {
    methods: functions({ isMethod: true, isAsync: false }),
    asyncMethods: functions({ isMethod: true, isAsync: true }),
  });
  const tuningParams = Object.fromEntries(entries.map((it) => [it.name, Object.freeze(it.tuning_params ?? [])]));
  /** @param {string} symbol */
  const isRegistered = (symbol) => registered.includes(symbol);
  return {
    ...functions({ isMethod: false, isAsync: false }),
    ...handles.classes,
    ...errorClasses,
    Context,
    promises: functions({ isMethod: false, isAsync: true }),
    futhark: Object.freeze({
      backend,
      tuningParams: Object.freeze(tuningParams),
      defaultContext,
      isRegistered,
      ...more,
    }),
  };
}

/**
 * The exports of a generated package.
 * @param {string} path Where its addon is, once built.
 */
function loadPackage(path) {
  if (!existsSync(path)) {
    throw new Error(
      `the package has not been built since it was generated; run \`npm run install\` in ${dirname(path)}`,
    );
  }
  return exportsOf(require(path));
}

module.exports = { exportsOf, loadPackage };
