// The class `Context`.
"use strict";

/** @import { Native } from "./native.js" */

/**
 * Adds methods as a class would: they are not enumerable.
 * @param {object} prototype
 * @param {Record<string, Function>} methods
 */
function defineMethods(prototype, methods) {
  for (const [name, value] of Object.entries(methods)) {
    Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
  }
}

/**
 * @param {Native} native
 * @param {Record<"methods" | "asyncMethods", Record<string, Function>>} entries
 */
function defineContext(native, { methods, asyncMethods }) {
  /** @type {WeakMap<Context, object>} */
  const promisesOf = new WeakMap();
  const promisesPrototype = {};

  class Context {
    /** @param {unknown} [options] */
    constructor(options = {}) {
      native.openContext(this, options);
    }

    get promises() {
      const promises = promisesOf.get(this) ?? native.shareContext(Object.create(promisesPrototype), this);
      promisesOf.set(this, promises);
      return promises;
    }

    /** @param {unknown} value */
    adopt(value) {
      return native.adopt(this, value);
    }

    sync() {
      native.sync(this);
    }

    clearCaches() {
      native.clearCaches(this);
    }

    report() {
      return native.report(this);
    }

    pauseProfiling() {
      native.pauseProfiling(this);
    }

    resumeProfiling() {
      native.resumeProfiling(this);
    }

    isClosed() {
      return native.isClosed(this);
    }

    close() {
      native.close(this);
    }

    [Symbol.dispose]() {
      native.close(this);
    }
  }

  defineMethods(Context.prototype, methods);
  defineMethods(promisesPrototype, asyncMethods);
  const defaultContext = () => native.shareContext(Object.create(Context.prototype), undefined);
  return { Context, defaultContext };
}

module.exports = { defineContext };
