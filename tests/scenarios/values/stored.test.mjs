// The kept samples are what Node stores, and open whole. The other languages are held to the same bytes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as values from "values";

const lines = readFileSync(process.env.STORED_SAMPLES, "utf8").split("\n");
const samples = Object.fromEntries(lines.map((line) => line.split(" ")));

/** Checks that `value` is stored as the sample, and gives what the sample opens as. */
function reopened(name, value) {
  const opened = value.constructor.fromBytes(Buffer.from(samples[name], "hex"));
  for (const it of [value, opened]) assert.equal(Buffer.from(it.toBytes()).toString("hex"), samples[name], name);
  return opened;
}

const sum = (tag, ...payload) => ({ tag, payload });
const points = [0, 1].map((x) => ({ x, y: 2 * x }));
const figures = [sum("blank"), sum("circle", points[1], 3), sum("label", 200, false), sum("blank")];

test("samples of arrays of scalars", () => {
  const arrays = { bool: [false, true] };
  for (const bits of [8n, 16n, 32n, 64n]) {
    const number = bits < 64n ? Number : BigInt;
    arrays[`i${bits}`] = [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n].map(number);
    arrays[`u${bits}`] = [0n, 2n ** bits - 1n].map(number);
    if (bits > 8n) arrays[`f${bits}`] = [-0.5, Number.POSITIVE_INFINITY];
  }
  for (const [element, elements] of Object.entries(arrays)) {
    const opened = reopened(element, new values.FutharkArray(elements, element, 1));
    assert.deepEqual([opened.element, opened.toArray()], [element, elements]);
  }
  const cubes = { cube: { data: Int16Array.of(1, 2, 3, 4), shape: [2, 1, 2] } };
  cubes["empty-cube"] = { data: Int16Array.of(), shape: [2, 0, 5] };
  for (const [name, cube] of Object.entries(cubes)) {
    const opened = reopened(name, new values.FutharkArray(cube, "i16", 3));
    assert.deepEqual({ data: opened.toTypedArray(), shape: opened.shape }, cube);
  }
});

test("samples of records and sums", () => {
  const grid = [figures.slice(0, 2), figures.slice(2)];
  assert.deepEqual(reopened("points", values.corners()).toArray(), points);
  assert.deepEqual(reopened("figures", new values.FigureArray(figures)).toArray(), figures);
  assert.deepEqual(reopened("figure-grid", new values.FigureArray2(grid)).toArray(), grid);

  const plain = ({ id, samples }) => ({ id, samples: samples.toArray() });
  const first = { id: 7, samples: [0.5, 0.25] };
  const rows = [first, { id: 8, samples: [1, 2] }];
  assert.deepEqual(plain(reopened("series", new values.Series(first))), first);
  assert.deepEqual(reopened("series-array", new values.SeriesArray(rows)).toArray().map(plain), rows);

  assert.deepEqual(reopened("some", new values.Maybe(sum("some", [1, 2]))).payload[0].toArray(), [1, 2]);
  assert.equal(values.sizeOf(reopened("padded-none", values.none(30_000))), 30_000n);
  const [none, some] = reopened("maybes", new values.MaybeArray([sum("none"), sum("some", [1, 2])]));
  assert.deepEqual([none.tag, some.payload[0].toArray()], ["none", [1, 2]]);

  assert.deepEqual(reopened("units", values.marks(3).marks).toArray(), [[], [], []]);
  const counted = reopened("counted", values.marks(3));
  assert.deepEqual([counted.marks.shape, counted.total], [[3], 3n]);
});

test("the sample with each kind inside another", () => {
  const cells = [sum("path", points, [-3, true]), sum("empty"), sum("inner", sum("some", [5]), figures[1])];
  cells.push(sum("Wide", [[6], [7]]));
  const extras = [0n, 1n, 2n, 3n].map((aPrime) => ({ _0: -1, _2: 0.5, _10: true, z: 2, aPrime, aB: 3, ab: [] }));
  const board = reopened("board", new values.Board({ cells, extras, title: sum("some", [9]) }));
  const plain = (it) => (it.tag ? sum(it.tag, ...it.payload.map(plain)) : (it.toArray?.() ?? it));
  assert.deepEqual([board.cells.toArray().map(plain), plain(board.title)], [cells, sum("some", [9])]);
  assert.deepEqual([board.extras.toArray(), values.boardSum(board)], [extras, 160]);
});
