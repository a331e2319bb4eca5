// `xs[i]` for handles, which have no property for each element.
"use strict";

/** @param {string | symbol} key */
const isIndex = (key) => typeof key === "string" && /^(0|[1-9]\d*)$/.test(key);

/**
 * The end of a chain of prototypes. Only a key that nothing before it has comes here, so it slows no member.
 * @param {(array: object, at: number) => unknown} rowAt Gives `undefined` for what is no array, or is too short.
 * @returns {object}
 */
function indexedBy(rowAt) {
  /** @type {ProxyHandler<object>} */
  const traps = {
    get: (target, key, receiver) => (isIndex(key) ? rowAt(receiver, Number(key)) : Reflect.get(target, key, receiver)),
    set(target, key, value, receiver) {
      if (isIndex(key)) throw new TypeError("a handle never changes, so an element of it can't be assigned to");
      return Reflect.set(target, key, value, receiver);
    },
    // This trap is not told whose key it is. `Array.prototype.map` and its like skip an index that they don't find.
    has: (target, key) => isIndex(key) || Reflect.has(target, key),
  };
  return new Proxy({}, traps);
}

module.exports = { indexedBy };
