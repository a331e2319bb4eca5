// Opaques that the manifest gives no structure for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import * as opaque from "opaque";

test("an opaque is a handle that only entries make", () => {
  const ticket = opaque.issue(7);
  assert.ok(ticket instanceof opaque.Ticket);
  assert.deepEqual([opaque.redeem(ticket), inspect(ticket)], [7, "Ticket {}"]);
  assert.throws(() => opaque.redeem({ number: 7 }), { name: "TypeError", message: /`t`: expected a handle/ });
  assert.throws(() => opaque.counts(ticket), { name: "TypeError", message: /got a handle of type ticket/ });
  assert.throws(() => new opaque.Ticket(7), TypeError);
  for (const copy of [JSON.stringify, structuredClone]) assert.throws(() => copy(ticket), /use `toBytes\(\)`/);
});

test("consuming one changes nothing that shares its memory", async () => {
  const given = Int32Array.of(1, 2);
  const tally = opaque.openTally(given);
  const before = opaque.counts(tally);
  const bumped = await opaque.promises.bump(opaque.bump(tally, 0), 1);
  assert.deepEqual([...opaque.counts(bumped), ...before, ...given], [2, 3, 1, 2, 1, 2]);
  assert.throws(() => opaque.counts(tally), opaque.ConsumedError);
});

test("a failed call still consumes its argument", () => {
  const tally = opaque.openTally([1]);
  assert.throws(() => opaque.bump(tally, 5), opaque.ProgramError);
  assert.throws(() => tally.toBytes(), opaque.ConsumedError);
});

test("one is stored, and adopted", () => {
  const context = new opaque.Context();
  const tally = opaque.openTally([4, 5]);
  assert.deepEqual(context.counts(opaque.Tally.fromBytes(tally.toBytes(), context)).toArray(), [4, 5]);
  assert.deepEqual(context.counts(context.adopt(tally)).toArray(), [4, 5]);
  assert.throws(() => opaque.Ticket.fromBytes(tally.toBytes()), { name: "FutharkError" });
});

test("an array is read with none of the newer operations", () => {
  const counts = opaque.counts(opaque.openTally(new Int32Array(5000).fill(3)));
  assert.equal(counts.get(4999), 3);
  assert.deepEqual(counts.intoTypedArray(), new Int32Array(5000).fill(3));
});
