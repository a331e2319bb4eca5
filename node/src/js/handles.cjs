// The classes of the values that have an array inside.
"use strict";

const { inspect } = require("node:util");
const { indexedBy } = require("./indexing.cjs");
const { counter, nest, preview } = require("./nested.cjs");
const { NO_FORM, ownCopies, withOwn } = require("./own.cjs");

/** @import { Native, Type } from "./native.js" */
/** @import { OwnProperties } from "./own.cjs" */

const TYPED_ARRAYS = {
  i8: Int8Array,
  i16: Int16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  u8: Uint8Array,
  u16: Uint16Array,
  u32: Uint32Array,
  u64: BigUint64Array,
  f16: Float32Array,
  f32: Float32Array,
  f64: Float64Array,
  bool: Uint8Array,
};

/**
 * @param {Native} native
 * @param {Type[]} types
 */
function defineHandles(native, types) {
  /** @param {object} handle */
  const typeOf = (handle) => /** @type {Type} */ (types[native.typeOf(handle)]);

  /** @param {object} array An array of scalars. */
  const elementOf = (array) => /** @type {keyof typeof TYPED_ARRAYS} */ (native.element(array));

  /**
   * What `util.inspect` shows inside a handle.
   * @param {object} handle
   */
  function contents(handle) {
    const id = native.typeOf(handle);
    const { kind } = typeOf(handle);
    if (kind.array) return preview(native.shape(handle), (index) => native.get(handle, index));
    if (kind.sum) return { tag: native.tag(handle), payload: native.payload(handle) };
    return Object.fromEntries((kind.record ?? []).map(({ name }, at) => [name, native.part(handle, id, at)]));
  }

  /**
   * The rows of an array, or its elements if it has one dimension.
   * @param {object} array
   */
  function* rowsOf(array) {
    const shape = native.shape(array);
    const [length = 0, ...inner] = shape;
    const nextElement = elementReader(array, shape);
    for (let at = 0; at < length; at++) yield nest(inner, nextElement);
  }

  /**
   * A function that gives the next element of an array, in row-major order.
   * @param {object} array
   * @param {number[]} shape
   * @returns {() => unknown}
   */
  function elementReader(array, shape) {
    if (typeOf(array).class) {
      const nextIndex = counter(shape);
      return () => native.get(array, nextIndex());
    }
    const element = elementOf(array);
    const elements = new TYPED_ARRAYS[element](native.copyElements(array));
    let at = 0;
    return element === "bool" ? () => elements[at++] === 1 : () => elements[at++];
  }

  /**
   * @param {object} handle
   * @param {number} at
   */
  function rowAt(handle, at) {
    const [length = 0, ...inner] = handle instanceof ArrayHandle ? native.shape(handle) : [];
    if (at >= length) return undefined;
    const nextIndex = counter(inner);
    return nest(inner, () => native.get(handle, [at, ...nextIndex()]));
  }

  /**
   * The elements of an array, in row-major order.
   * @this {object}
   */
  function data() {
    if (!typeOf(this).class) return new TYPED_ARRAYS[elementOf(this)](native.copyElements(this));
    const shape = native.shape(this);
    return nest([shape.reduce((count, size) => count * size)], elementReader(this, shape));
  }

  class Handle {
    toBytes() {
      return new Uint8Array(native.toBytes(this));
    }

    [Symbol.dispose]() {
      native.free(this);
    }

    /**
     * @param {number | null} depth
     * @param {import("node:util").InspectOptions} options
     */
    [inspect.custom](depth, options) {
      const { class: className, kind } = typeOf(this);
      const name = className ?? `FutharkArray<${elementOf(this)}>`;
      if (!native.isLive(this)) return `${name} <consumed or freed>`;
      const heading = kind.array ? `${name}(${native.shape(this).join(" x ")})` : name;
      return depth !== null && depth < 0
        ? `[${heading}]`
        : `${heading} ${inspect(contents(this), { ...options, depth })}`;
    }
  }

  Object.setPrototypeOf(Handle.prototype, indexedBy(rowAt));

  class ArrayHandle extends Handle {
    get shape() {
      return native.shape(this);
    }

    get length() {
      return native.shape(this)[0];
    }

    /** @param {unknown[]} index */
    get(...index) {
      return native.get(this, index);
    }

    toArray() {
      return [...rowsOf(this)];
    }

    [Symbol.iterator]() {
      return rowsOf(this);
    }

    [Symbol.toPrimitive]() {
      return [...rowsOf(this)].toString();
    }

    toJSON() {
      return [...rowsOf(this)];
    }
  }

  /** @type {OwnProperties} */
  const flatForm = [["data", data], ...ownCopies(ArrayHandle.prototype, ["shape"])];

  class FutharkArray extends ArrayHandle {
    /**
     * @param {unknown} value
     * @param {unknown} element
     * @param {unknown} rank
     * @param {unknown} [context]
     */
    constructor(value, element, rank, context) {
      super();
      native.build(withOwn(this, flatForm), native.arrayType(element, rank), value, context);
    }

    /**
     * @param {unknown} bytes
     * @param {unknown} [context]
     */
    static fromBytes(bytes, context) {
      return native.fromBytes(undefined, bytes, context);
    }

    get element() {
      return elementOf(this);
    }

    toTypedArray() {
      return new TYPED_ARRAYS[elementOf(this)](native.copyElements(this));
    }

    intoTypedArray() {
      return new TYPED_ARRAYS[elementOf(this)](native.takeElements(this));
    }
  }

  class OpaqueArray extends ArrayHandle {
    /** @param {unknown[]} indexAndValue */
    set(...indexAndValue) {
      return native.set(this, indexAndValue.slice(0, -1), indexAndValue.at(-1));
    }
  }

  class Sum extends Handle {
    get tag() {
      return native.tag(this);
    }

    get payload() {
      return native.payload(this);
    }
  }

  /**
   * @param {Type} type
   * @param {number} id
   * @param {string} name
   */
  function defineClass(type, id, name) {
    const Base = type.kind.array ? OpaqueArray : type.kind.sum ? Sum : Handle;
    const Class = class extends Base {
      /**
       * @param {unknown} value
       * @param {unknown} [context]
       */
      constructor(value, context) {
        super();
        native.build(withOwn(this, own), id, value, context);
      }

      /**
       * @param {unknown} bytes
       * @param {unknown} [context]
       */
      static fromBytes(bytes, context) {
        return native.fromBytes(id, bytes, context);
      }
    };
    const fields = (type.kind.record ?? type.kind.array?.columns ?? []).map((field) => field.name);
    for (const [at, field] of fields.entries()) {
      Object.defineProperty(Class.prototype, field, {
        get() {
          return native.part(this, id, at);
        },
        configurable: true,
      });
    }
    const own = fields.length > 0 ? ownCopies(Class.prototype, fields) : formWithoutFields(type);
    return { Class: named(Class, name), own };
  }

  /** @param {Type} type */
  function formWithoutFields({ kind }) {
    return kind.array ? flatForm : kind.sum ? ownCopies(Sum.prototype, ["tag", "payload"]) : NO_FORM;
  }

  /** @type {Record<string, Function>} */
  const classes = { FutharkArray: named(FutharkArray, "FutharkArray") };
  const makers = types.map((type, id) => {
    if (!type.class || type.plain) return () => withOwn(Object.create(FutharkArray.prototype), flatForm);
    const { Class, own } = defineClass(type, id, type.class);
    for (const name of [type.class, ...(type.aliases ?? [])]) classes[name] = Class;
    return () => withOwn(Object.create(Class.prototype), own);
  });
  return { classes, instanceOf: (/** @type {number} */ id) => makers[id]?.() ?? {} };
}

/**
 * @template {Function} Class
 * @param {Class} Class
 * @param {string} name
 */
function named(Class, name) {
  Object.defineProperty(Class.prototype, Symbol.toStringTag, { value: name, configurable: true });
  return Object.defineProperty(Class, "name", { value: name });
}

module.exports = { defineHandles };
