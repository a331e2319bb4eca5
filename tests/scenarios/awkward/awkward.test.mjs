// Every entry of awkward.fut, called from Node.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import * as exported from "awkward";

const called = new Set();
const awkward = new Proxy(exported, {
  get(target, name) {
    called.add(name);
    return target[name];
  },
});

const sum = (tag, ...payload) => ({ tag, payload });
const returnsItsArgument = (entry, ...values) => {
  for (const value of values) assert.deepEqual(entry(value), value);
};

test("entry names", () => {
  assert.deepEqual([awkward.stepPrime(1), awkward.opPlusPlusPlus(1, 2)], [2, 4]);
  assert.deepEqual([awkward._hidden(0), awkward.trailing_(0)], [2, 3]);
  assert.deepEqual([awkward.toUpper_3(0), awkward.toUpper(0), awkward.toUpper_2(0)], [4, 5, 6]);
  assert.deepEqual([awkward.new_(1, 2, 3), awkward.async(4, 5, 6), awkward.sync_(7, 8, 9)], [123, 456, 789]);
  assert.deepEqual([awkward.free(0), awkward.constructor_(0)], [7, 8]);
});

test("entries leave a context's own members alone", async () => {
  const context = new exported.Context();
  assert.equal(context.constructor, exported.Context);
  assert.equal(context.sync(), undefined);
  assert.deepEqual([context.sync_(1, 2, 3), await context.promises.constructor_(1)], [123, 9]);
});

test("input names", () => {
  assert.equal(awkward.patterns([1, 2.5], 0, 0, { x: 4, y: 5 }), 23);
  assert.deepEqual([awkward.sameName(1, 2), awkward.pointFree([1, 2, 3]), awkward.unused(0)], [12, 6, 9]);
  assert.throws(() => awkward.sameName(1, "2"), /`x_2`/);
  assert.throws(() => awkward.patterns([1, 2], 0, null, {}), /`arg2`/);
});

test("no inputs, no outputs, and unit", () => {
  assert.deepEqual([awkward.constant(), awkward.constantPair()], [42, [1, true]]);
  assert.deepEqual(awkward.constantTable().toArray(), [2, 3, 5, 7]);
  assert.deepEqual([awkward.noOutput(1), awkward.unitInput([]), awkward.unitInOutputs(3)], [[], 10, [3, []]]);
  returnsItsArgument(awkward.emptyRecord, []);
  returnsItsArgument(awkward.unitAlias, []);
  returnsItsArgument(awkward.unitField, { n: 1, nil: [] });
  returnsItsArgument(awkward.unitVariant, sum("nil", []), sum("n", 4));
  const units = awkward.units(3);
  assert.deepEqual([units.shape, units.toArray()], [[3], [[], [], []]]);
  assert.deepEqual([awkward.countUnits(units), awkward.countUnits([[], []])], [3n, 2n]);
});

test("type, field and constructor names", () => {
  returnsItsArgument(awkward.primed, { pos: 1, posPrime: 2 });
  assert.deepEqual(awkward.primed({ pos: 1, "pos'": 2 }), { pos: 1, posPrime: 2 });
  const keywords = { class_: 1, ctx: 2, fn: 3, free: 4, int: 5, new_: 6, self: 7, struct: 8 };
  returnsItsArgument(awkward.keywordFields, keywords);
  assert.deepEqual(awkward.keywordFields({ ...keywords, class_: undefined, class: 1 }), keywords);
  assert.deepEqual(awkward.caseFields({ aB: 1, a_b: 2 }), { aB: 1, aB_2: 2 });
  const variants = [sum("None"), sum("Self", 1), sum("new"), sum("none"), sum("variant", 0.5)];
  returnsItsArgument(awkward.keywordVariants, ...variants);
  assert.deepEqual(awkward.modulePaths({ x: 2 }, { y: 3 }), { y: 5 });
});

test("aliases and sealed types", () => {
  const [index, vector] = awkward.aliases(1, [2, 3]);
  assert.deepEqual([index, vector.toArray()], [1, [2, 3]]);
  assert.deepEqual(awkward.namedTuple(1), [1, 0.5]);
  assert.deepEqual(awkward.nestedOutputs(2), [[2, 1.5], 2, { a: 2 }]);
  assert.deepEqual([awkward.sealedScalar(1), awkward.sealedRecord(2)], [1, { secret: 2 }]);
  assert.deepEqual(awkward.sealedArray([1, 2]).toArray(), [1, 2]);
});

test("one structure under several names", () => {
  const point = awkward.namedPoint(awkward.inferredPoint(2));
  assert.deepEqual([point, awkward.inlineRecord(point)], [{ x: 2, y: 2 }, 4]);
  returnsItsArgument(awkward.inlineSum, sum("left", 1), sum("right"));
  assert.equal(exported.HiddenSize, exported.Columns);
});

test("type and size parameters", () => {
  const both = { fst: [7, true], snd: [8, false] };
  assert.deepEqual(awkward.applied(sum("some", 1), sum("some", sum("some", 255)), both), sum("some", 1));
  assert.deepEqual(awkward.applied(sum("none"), sum("some", sum("none")), both), sum("some", 7));
  assert.deepEqual([awkward.optionArray(sum("some", [1, 2])), awkward.optionArray(sum("none"))], [3, 0]);
  const columns = awkward.existential({ a: [1, 2, 3], b: [4, 5, 6] });
  assert.deepEqual([awkward.dot(columns), awkward.dot3(columns), columns.b.get(2)], [32, 32, 6]);
  assert.throws(() => awkward.dot3({ a: [1], b: [2] }), exported.ProgramError);
  assert.equal(awkward.sizeExpression([1], [2, 3]), 6);
  assert.throws(() => awkward.sizeExpression([1], [2]), exported.ProgramError);
});

test("tuples and numeric fields", () => {
  assert.equal(awkward.everyScalar([1, 2, 3, 4n, 5, 6, 7, 8, 9, 10, 11, true]), true);
  assert.equal(awkward.numericFields({ _0: 1, _2: 2, _10: 3, a: 4 }, { 0: 5 }), 35);
  const [half, halves] = awkward.halves(0.5, [1, 2]);
  assert.deepEqual([half, halves.toTypedArray()], [0.5, Float32Array.of(1.5, 2.5)]);
  assert.deepEqual(awkward.rank4([[[[1]]], [[[2]]]], [true, false, true]), [2n, 3n]);
  assert.deepEqual(awkward.rank4({ data: new Uint8Array(0), shape: [5, 0, 2, 2] }, []), [5n, 0n]);
});

test("sums", () => {
  assert.deepEqual(awkward.oneVariant(sum("only", 1, 2), sum("only")), sum("only", 1, 2));
  returnsItsArgument(awkward.enum_, sum("red"), sum("green"), sum("blue"));
  for (const [tag, value] of Object.entries({ ints: [-1], uints: [2 ** 32 - 1], byte: 255, sbyte: -128 })) {
    const signs = awkward.sharedSlots(sum(tag, value));
    assert.deepEqual([signs.tag, signs.payload[0].toArray?.() ?? signs.payload[0]], [tag, value]);
  }
  const colours = sum("colours", sum("red"), sum("blue"));
  returnsItsArgument(awkward.nestedSum, sum("at", { x: 1, y: 2 }), colours, sum("tuple", [1, 2]), sum("void"));
  const fixed = awkward.fixedSize(awkward.makeFixed(4));
  assert.deepEqual([fixed.tag, fixed.payload], ["scalar", [4]]);
  assert.deepEqual(awkward.fixedSize(sum("triple", [1, 2, 3])).payload[0].toArray(), [1, 2, 3]);
});

test("arrays of records and of sums", () => {
  const particles = awkward.recordArray([1, 2].map((mass) => ({ mass, vel: [mass, -mass] })));
  assert.deepEqual(
    [particles.vel.shape, particles.get(1).vel.toArray()],
    [
      [2, 2],
      [2, -2],
    ],
  );
  const pairs = awkward.tupleArray({ _0: [1, 2], _1: [0.5, 1.5] });
  assert.deepEqual(
    [pairs.get(1), awkward.tupleArray([...pairs])._0.toArray()],
    [
      [2, 1.5],
      [1, 2],
    ],
  );
  assert.equal(awkward.unitColumn([[[], 1]]), 1n);
  assert.deepEqual(awkward.sumArray(2).toArray(), [sum("green"), sum("green")]);

  const branch = { colour: sum("blue"), leaves: [{ id: 1 }, { id: 2 }], origin: { x: 3, y: 4 } };
  const forest = awkward.recordOfArrays({ branches: [branch], year: 1999 });
  const { colour, leaves, origin } = forest.branches.get(0);
  assert.deepEqual([forest.year, { colour, leaves: leaves.toArray(), origin }], [1999, branch]);

  const cells = awkward.recordGrid(2);
  assert.deepEqual([cells.get(1, 0), cells.alive.get(1, 1)], [{ age: 10, alive: false }, true]);
  assert.deepEqual(awkward.sumGrid(2).toArray()[0], [sum("floor"), sum("wall", 1)]);
  assert.deepEqual(awkward.arrayAlias([{ t: 0.1 }]).toArray(), [{ t: 0.1 }]);
  assert.equal(awkward.arrayOfAlias([[{ v: 1 }], [{ v: 2 }], [{ v: 3 }]]), 3n);
});

test("consumption and aliasing", () => {
  const [first, second] = awkward.twice(awkward.identity([1, 2]));
  assert.deepEqual(
    [awkward.consume(first).toArray(), second.toArray()],
    [
      [-1, 2],
      [1, 2],
    ],
  );
  assert.equal(awkward.consume(awkward.constantTable()).get(0), -1);
  assert.equal(awkward.constantTable().get(0), 2);

  const buffer = new exported.Buffer({ data: [1, 2], tag: 0 });
  const { data } = buffer;
  assert.deepEqual(
    [awkward.consumeRecord(buffer).toArray(), data.toArray()],
    [
      [-1, 2],
      [1, 2],
    ],
  );
  assert.throws(() => buffer.tag, exported.ConsumedError);
  assert.deepEqual(awkward.consumeField({ hot: data, cold: data }).toArray(), [-1, 2]);

  const xs = awkward.identity([1, 2, 3]);
  assert.deepEqual(awkward.consumeAndRead(xs, xs).toArray(), [4, 4, 4]);
});

test("import and require give the same exports", () => {
  assert.deepEqual({ ...exported }, createRequire(import.meta.url)("awkward"));
});

test("the tests above called every entry", () => {
  const missed = Object.keys(exported.promises).filter((name) => !called.has(name));
  assert.deepEqual(missed, []);
});
