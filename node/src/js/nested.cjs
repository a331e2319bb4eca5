// Nested JavaScript arrays from the elements of a Futhark array.
"use strict";

const { inspect } = require("node:util");

/** About how many elements `util.inspect` shows of an array. */
const PREVIEW_ELEMENTS = 64;

/**
 * Arrays of this shape, or a lone element if it has no dimensions.
 * @param {number[]} shape
 * @param {() => unknown} nextElement
 * @returns {unknown}
 */
function nest(shape, nextElement, depth = 0) {
  const length = shape[depth];
  return length === undefined ? nextElement() : Array.from({ length }, () => nest(shape, nextElement, depth + 1));
}

/**
 * A function that gives each index of a shape in turn, in row-major order.
 * @param {number[]} shape
 */
function counter(shape) {
  let position = 0;
  return () => {
    let rest = position++;
    const backwards = shape.toReversed().map((size) => {
      const at = rest % size;
      rest = (rest - at) / size;
      return at;
    });
    return backwards.reverse();
  };
}

/**
 * The start of each dimension, so that printing a large array reads little of it.
 * @param {number[]} shape
 * @param {(index: number[]) => unknown} get
 * @param {number[]} index
 * @returns {unknown}
 */
function preview(shape, get, index = []) {
  const length = shape[index.length];
  if (length === undefined) return get(index);
  const shown = Math.min(length, Math.round(PREVIEW_ELEMENTS ** (1 / shape.length)));
  const items = Array.from({ length: shown }, (_, at) => preview(shape, get, [...index, at]));
  return shown === length ? items : [...items, { [inspect.custom]: () => `... ${length - shown} more` }];
}

module.exports = { counter, nest, preview };
