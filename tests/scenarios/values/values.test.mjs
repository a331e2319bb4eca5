// The kinds of value that sim.fut leaves out.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as values from "values";

const sum = (tag, ...payload) => ({ tag, payload });
const blank = sum("blank");
const circle = sum("circle", { x: 1, y: 2 }, 3);
const label = sum("label", 200, false);

const F32_MAX = (2 - 2 ** -23) * 2 ** 127;
// biome-ignore format: a row for each type
const SCALARS = [
  ["i8", Int8Array, -128, 127],
  ["i16", Int16Array, -32768, 32767],
  ["i32", Int32Array, -(2 ** 31), 2 ** 31 - 1],
  ["i64", BigInt64Array, -(2n ** 63n), 2n ** 63n - 1n],
  ["u8", Uint8Array, 0, 255],
  ["u16", Uint16Array, 0, 65535],
  ["u32", Uint32Array, 0, 2 ** 32 - 1],
  ["u64", BigUint64Array, 0n, 2n ** 64n - 1n],
  ["f16", Float32Array, -65504, 65504],
  ["f32", Float32Array, -F32_MAX, F32_MAX],
  ["f64", Float64Array, -Number.MAX_VALUE, Number.MAX_VALUE],
  ["bool", Uint8Array, false, true],
].map(([name, Typed, low, high]) => ({ name, Typed, low, high }));
const lows = SCALARS.map(({ low }) => low);
const highs = SCALARS.map(({ high }) => high);

test("every scalar keeps its extremes", () => {
  assert.deepEqual([values.sameScalars(lows), values.sameScalars(highs)], [lows, highs]);
  const special = lows.toSpliced(8, 3, Number.NaN, -0, Number.NEGATIVE_INFINITY);
  assert.deepEqual(values.sameScalars(special), special);
});

test("an integer just out of range is refused", () => {
  for (const [at, { name, low, high }] of SCALARS.slice(0, 8).entries()) {
    for (const beyond of [BigInt(low) - 1n, BigInt(high) + 1n]) {
      const message = new RegExp(`argument \`s\`: item ${at}: .*(${name}|64 bits)`);
      assert.throws(() => values.sameScalars(lows.with(at, beyond)), { name: "RangeError", message });
    }
  }
});

test("floats round, but not to infinity", () => {
  assert.deepEqual(values.sameScalars(lows.toSpliced(8, 2, 0.1, 0.1)).slice(8, 10), [1638 / 16384, Math.fround(0.1)]);
  assert.throws(() => values.sameScalars(lows.with(8, 1e5)), RangeError);
  assert.throws(() => values.sameScalars(lows.with(11, 1)), TypeError);
});

test("arrays of every scalar, plain and typed", () => {
  const plain = SCALARS.map(({ low, high }) => [low, high]);
  const typed = SCALARS.map(({ Typed, low, high }) => Typed.of(low, high));
  for (const given of [plain, typed]) {
    for (const [at, array] of values.reverseArrays(given).entries()) {
      const { name, Typed, low, high } = SCALARS[at];
      assert.deepEqual([array.element, array.get(1), array.toArray()], [name, low, [high, low]]);
      assert.deepEqual(values.FutharkArray.fromBytes(array.toBytes()).toTypedArray(), Typed.of(high, low));
      assert.deepEqual(array.intoTypedArray(), Typed.of(high, low));
    }
  }
});

test("large and empty arrays of every scalar become typed arrays", () => {
  for (const length of [0, 5000]) {
    const typed = SCALARS.map(({ Typed, high }) => new Typed(length).fill(high));
    const taken = values.reverseArrays(typed).map((array) => array.intoTypedArray());
    assert.deepEqual(taken, typed);
  }
});

test("three dimensions", () => {
  const turned = values.turnCube([[[1, 2], Int8Array.of(3, 4)]]);
  assert.deepEqual([turned.shape, turned.get(1, 0n, 1)], [[2, 1, 2], 4]);
  assert.deepEqual([...turned], [[[1, 2]], [[3, 4]]]);
  assert.deepEqual(values.turnCube({ data: [], shape: [0, 2, 3] }).toArray(), [[], []]);
  assert.deepEqual(values.turnCube([]).shape, [0, 0, 0]);
});

test("bytes stand for booleans only if they are 0 or 1", () => {
  assert.equal(values.countTrue(Uint8Array.of(1, 0, 1)), 2n);
  assert.throws(() => values.countTrue(Uint8Array.of(1, 2)), { name: "RangeError", message: /`flags`: index 1/ });
  assert.throws(() => values.countTrue(Int32Array.of(1)), TypeError);
});

test("arrays of records, by rows and by columns", () => {
  const mirrored = [0, 1].map((at) => ({ x: 2 * at, y: at }));
  const corners = values.corners();
  for (const given of [corners, [...corners], { x: corners.x, y: [0, 2] }, { data: [...corners], shape: [2] }]) {
    assert.deepEqual(values.mirror(given).toArray(), mirrored);
  }
  assert.deepEqual(new values.PointArray(mirrored).x.toArray(), [0, 2]);
  assert.deepEqual(values.mirror([]).shape, [0]);
  assert.throws(() => values.mirror({ x: [1], y: [] }), { name: "RangeError", message: /`ps`.*column/ });
});

test("arrays of sums", () => {
  assert.deepEqual(values.weights([blank, circle, label]).toArray(), [0, 123, -200]);
  assert.deepEqual(values.reverseFigures(new values.FigureArray([blank, circle])).toArray(), [circle, blank]);
  assert.deepEqual(values.turnFigures([[blank, circle, label]]).toArray(), [[blank], [circle], [label]]);
  assert.throws(() => values.turnFigures([[blank], []]), { name: "RangeError", message: /`fs`: index 1/ });
});

test("set consumes its array and changes no other", () => {
  const corners = values.corners();
  const { x } = corners;
  assert.throws(() => corners.set(2, { x: 0, y: 0 }), RangeError);
  assert.throws(() => corners.set(0, { x: 0 }), TypeError);
  assert.deepEqual(corners.set(1, { x: 8, y: 9 }).get(1), { x: 8, y: 9 });
  assert.throws(() => corners.shape, values.ConsumedError);
  assert.deepEqual([x.get(1), values.corners().get(1)], [1, { x: 1, y: 2 }]);
  assert.deepEqual(new values.FigureArray([blank, blank]).set(0, label).set(1n, circle).toArray(), [label, circle]);
  assert.deepEqual(new values.FigureArray2([[blank, blank]]).set(0, 1, label).toArray(), [[blank, label]]);
});

test("records with arrays, in an array", () => {
  const rows = [{ id: 1, samples: Float64Array.of(1, 2) }, new values.Series({ id: 10, samples: [3, 4] })];
  assert.deepEqual(values.seriesSums(rows).toArray(), [4, 17]);
  assert.deepEqual(new values.SeriesArray(rows).get(1).samples.toArray(), [3, 4]);
  assert.throws(() => values.seriesSums([...rows, { id: 0, samples: [] }]), { name: "RangeError", message: /`rows`/ });
});

test("a call that is refused for its sizes consumes nothing", async () => {
  for (const shift of [async (...args) => values.shift(...args), values.promises.shift]) {
    const [series, row] = [0, 1].map((id) => new values.Series({ id, samples: [1, 2] }));
    const some = new values.Maybe(sum("some", [5, 6]));
    await assert.rejects(shift(series, some, [row], [7, 8, 9]), { name: "ProgramError", message: /invalid sizes/ });
    assert.deepEqual([...series.samples, ...some.payload[0], ...row.samples], [1, 2, 5, 6, 1, 2]);
    // Once the entry has begun, it may have written to them.
    await assert.rejects(shift(series, some, [row], [-7, 8]), values.ProgramError);
    for (const handle of [series, some, row]) assert.throws(() => handle.toBytes(), values.ConsumedError);
  }
});

test("an async call that never starts gives back its handles, unless they were freed meanwhile", async () => {
  const context = new values.Context();
  const [freed, kept] = [1, 2].map((x) => new values.FutharkArray([x], "f32", 1, context));
  const refused = context.promises.addXs(freed, []);
  const queued = context.promises.addXs(kept, [{ x: 1, y: 1 }]);
  freed[Symbol.dispose]();
  context.close();
  await assert.rejects(refused, values.FutharkError);
  await assert.rejects(queued, values.ContextError);
  assert.deepEqual(kept.toArray(), [2]);
  assert.throws(() => freed.toArray(), values.ConsumedError);
});

test("unequal columns, or an element of another shape, cost the caller no handle", async () => {
  const [xs, unequal] = [new values.FutharkArray([1, 2], "f32", 1), { x: [10, 20], y: [0] }];
  assert.throws(() => values.addXs(xs, unequal), { name: "RangeError", message: /`ps`.*column/ });
  await assert.rejects(values.promises.addXs(xs, unequal), { name: "RangeError", message: /`ps`.*column/ });
  assert.deepEqual(values.addXs(xs, { ...unequal, y: [0, 0] }).toArray(), [11, 22]);

  const row = (...samples) => ({ id: 0, samples });
  const rows = new values.SeriesArray([row(1, 2), row(3, 4)]);
  assert.throws(() => rows.set(1, row(5)), { name: "RangeError", message: /`value`.*one shape/ });
  assert.deepEqual(values.seriesSums(rows.set(1, row(5, 6))).toArray(), [3, 11]);
});

test("sums with arrays", () => {
  assert.deepEqual(values.orElse(sum("some", [1, 2]), [3, 4]).toArray(), [1, 2]);
  assert.deepEqual(values.orElse({ tag: "none" }, [3, 4]).toArray(), [3, 4]);
  assert.deepEqual(values.orZeros([sum("none"), new values.Maybe(sum("some", [5]))]).toArray(), [[0], [5]]);
  assert.equal(values.sizeOf(values.Maybe.fromBytes(values.none(6).toBytes())), 6n);
});

test("arrays of unit", () => {
  const counted = values.Counted.fromBytes(values.marks(3).toBytes());
  assert.deepEqual([counted.marks.shape, counted.total, values.countMarks(counted)], [[3], 3n, 6n]);
  assert.equal(values.countMarks({ marks: [[], []], total: 1 }), 3n);
});
