// The own properties of handles. Spreading, `structuredClone`, `JSON.stringify` and deep equality see no others.
"use strict";

/** @typedef {[name: string, getter: () => unknown][]} OwnProperties */

/**
 * Every result needs its properties, and this takes half as long as `Object.defineProperty`.
 * @type {(this: object, name: string, getter: () => unknown) => void}
 */
const defineGetter = Reflect.get(Object.prototype, "__defineGetter__");

/**
 * For an opaque whose structure is unknown, which would otherwise pass for `{}`.
 * @type {OwnProperties}
 */
const NO_FORM = [["futhark", refuse]];

function refuse() {
  throw new TypeError("the library doesn't describe what this value holds; use `toBytes()` to copy or compare it");
}

/**
 * Getters of a prototype, as properties for its instances.
 * @param {object} prototype
 * @param {string[]} names
 * @returns {OwnProperties}
 */
function ownCopies(prototype, names) {
  return names.map((name) => [
    name,
    /** @type {() => unknown} */ (Object.getOwnPropertyDescriptor(prototype, name)?.get),
  ]);
}

/**
 * @param {object} handle
 * @param {OwnProperties} properties
 */
function withOwn(handle, properties) {
  for (const [name, getter] of properties) defineGetter.call(handle, name, getter);
  return handle;
}

module.exports = { NO_FORM, ownCopies, withOwn };
