// Random use of values, with async calls, on several contexts and worker threads, against a plain model of them.
//
// It runs a few rounds from the seed MODEL_SEED, or as many as fit in MODEL_SECONDS. A round whose seed is a multiple of
// 4 has one user, who awaits each call, and so repeats exactly. Every number is a small integer, so that sums are exact.
import assert from "node:assert/strict";
import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { isMainThread, Worker, workerData } from "node:worker_threads";
import * as sim from "sim";

const MOST_ITEMS = 16;
/** Thrown when an operation failed as it should. */
const REFUSED = Symbol("refused");

if (isMainThread) setFlagsFromString("--expose-gc");
const collect = runInNewContext("gc");

// With these, threads share even small loops.
const thresholds = Object.values(sim.futhark.tuningParams).flatMap((all) => all.filter((it) => /chunk_work/.test(it)));
const tuningParams = Object.fromEntries(thresholds.map((name) => [name, 0]));
const newContext = () => new sim.Context({ threads: 2, tuningParams });
const changed = (xs, at, value) => (at < xs.length ? xs.with(at, value) : xs);
const gravity = (g) => ({ tag: "gravity", payload: [g] });

/** The parts of a value, as handles, typed arrays and plain data. */
function parts(value) {
  if (value instanceof sim.State) return [value.samples, value.rounds];
  if (value instanceof sim.Found) return [value.payload[0] ?? new BigInt64Array()];
  if (value instanceof sim.ParticleArray) return [value.mass, value.pos.x, value.pos.y];
  return [value instanceof sim.ForceArray ? value.toArray() : value];
}

/** A queued call that finds its context closed gives back its handle, some time before its promise is rejected. */
const mayComeBack = (item) => item?.isInCall && item.context.isClosed();

/** An item is a handle or a typed array, with its context, its model, and whether it was consumed or freed. */
function check(item) {
  if (mayComeBack(item)) return;
  const { value, model, gone } = item;
  const read = () => parts(value).map((part) => part.toTypedArray?.() ?? part);
  if (gone) assert.throws(read, sim.ConsumedError);
  else assert.deepEqual(read(), model);
}

/** Checks how an operation ends that needs `context` to be open and `item` to be there. */
async function expecting({ context, item, fails, consumes }, action) {
  const [wasClosed, wasGone] = [context?.isClosed(), item?.gone];
  if (mayComeBack(item)) throw REFUSED;
  const takes = consumes && !wasClosed && !wasGone;
  if (takes) item.gone = item.isInCall = true;
  let result;
  try {
    result = await action();
  } catch (error) {
    // An async call that has not started when its context is closed is refused too.
    if (error instanceof sim.ContextError && context?.isClosed()) {
      if (takes && item.isInCall) item.gone = false;
      throw REFUSED;
    }
    if (error instanceof sim.ConsumedError && wasGone) throw REFUSED;
    throw error instanceof sim.ProgramError && fails && !wasClosed && !wasGone ? REFUSED : error;
  } finally {
    if (takes) item.isInCall = false;
  }
  assert.ok(!fails && !wasClosed && !wasGone, `it should have been refused: ${action}`);
  return result;
}

class User {
  constructor(world, seed) {
    this.world = world;
    this.state = Math.imul(seed + 1, 0x9e3779b9);
  }

  /** A random integer below `limit`. JavaScript's own generator takes no seed. */
  below(limit) {
    this.state = (Math.imul(this.state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.state / 2 ** 32) * limit);
  }

  number() {
    return this.below(7) - 3;
  }

  numbers(length) {
    const pattern = Array.from({ length: 11 }, () => this.number());
    return new Float32Array(length).map((_, at) => pattern[at % 11]);
  }

  /** An index that is now and then out of bounds. */
  index(length) {
    return this.below(6) === 0 ? length : this.below(length);
  }

  context() {
    return this.world.contexts[this.below(2)];
  }

  /** The synchronous or the asynchronous entries of a context. */
  entries(context) {
    return this.below(2) ? context : context.promises;
  }

  keep(context, value, ...model) {
    const { items } = this.world;
    items.push({ context, value, model, gone: false });
    check(items.at(-1));
    if (items.length > MOST_ITEMS) check(items.splice(this.below(MOST_ITEMS), 1)[0]);
  }

  async step() {
    const [choice, { items, contexts }] = [this.below(100), this.world];
    if (choice < 2) {
      const [old] = contexts.splice(this.below(2), 1, newContext());
      if (this.below(2)) old.close();
    } else if (choice < 5) {
      if (choice === 2 && this.below(2)) collect();
      await setImmediate();
      const context = this.context();
      await expecting({ context }, () => context.clearCaches());
    } else if (choice < 29 || items.length === 0) {
      await this.create();
    } else {
      const at = this.below(items.length);
      const [item] = this.below(5) < 3 && !items[at].gone ? [items[at]] : items.splice(at, 1);
      check(item);
      await (choice < 33 ? this.free(item) : choice < 45 ? this.copy(item) : this.apply(item));
    }
  }

  free(item) {
    if (!(item.value instanceof Float32Array)) {
      item.value[Symbol.dispose]();
      [item.gone, item.isInCall] = [true, false];
    }
  }

  async create() {
    const [context, choice] = [this.context(), this.below(7)];
    const xs = this.numbers(this.below(12) === 0 ? this.world.long + this.below(999) : this.below(8));
    const [entries, buffer, at, value] = [this.entries(context), xs.slice(), this.index(xs.length), this.number()];
    const places = new Float32Array(at % 9).map((_, place) => place);
    const spring = { tag: "spring", payload: [{ x: 3, y: 4 }, 0.5] };
    const [make, ...model] = [
      [() => new sim.FutharkArray(buffer, "f32", 1, context), xs],
      [() => entries.identity(buffer), xs],
      [() => entries.primes(), Float32Array.of(2, 3, 5, 7)],
      [() => entries.poke(buffer, at, value), changed(xs, at, value)],
      [() => entries.start(buffer), xs, 0],
      [() => entries.spawn(places.length), places.map((x) => x + 1), places, places.map(() => 0)],
      [() => entries.forces(value), [{ tag: "calm", payload: [] }, gravity(value), spring]],
    ][choice];
    const made = expecting({ context, fails: choice === 3 && at >= xs.length }, make);
    // An async call has not run yet.
    assert.deepEqual(buffer, xs);
    buffer.fill(99);
    if (this.below(2)) structuredClone(buffer, { transfer: [buffer.buffer] });
    this.keep(context, await made, ...model);
  }

  /** Copies a value to any context. */
  async copy(item) {
    const [context, { value }, adopts] = [this.context(), item, this.below(2)];
    const copy = () => {
      if (value instanceof Float32Array) return this.entries(context).identity(value);
      return adopts ? context.adopt(value) : value.constructor.fromBytes(value.toBytes(), context);
    };
    this.keep(context, await expecting({ context, item }, copy), ...item.model);
  }

  async apply(item) {
    const { context, value, model } = item;
    const [reads, number, at] = [this.below(10) < 3, this.number(), this.below(model[0].length)];
    const consume = (action, fails) => expecting({ context, item, fails, consumes: true }, action);
    if (value instanceof Float32Array) return;
    if (value instanceof sim.FutharkArray) {
      if (!reads) return this.keep(context, ...(await this.applyToFloats(item)));
      const taken = await expecting({ item, consumes: true }, () => value.intoTypedArray());
      assert.deepEqual(taken, model[0]);
      return this.keep(context, taken.reverse(), model[0].toReversed());
    }
    if (value instanceof sim.Found) {
      const rebuild = () => new sim.Found({ tag: value.tag, payload: value.payload }, context);
      return this.keep(context, await expecting({ context, item }, rebuild), ...model);
    }
    if (value instanceof sim.ForceArray) {
      return this.keep(
        context,
        await consume(() => value.set(at, gravity(number))),
        model[0].with(at, gravity(number)),
      );
    }
    if (value instanceof sim.State && !reads) {
      const stepped = await consume(() => this.entries(context).step(value), model[0].length === 0);
      return this.keep(context, stepped, model[0].with(0, model[0][0] + 1), model[1] + 1);
    }
    if (reads || model[0].length === 0 || model[0].length > 8) {
      const part = value instanceof sim.State ? 0 : this.below(3);
      return this.keep(context, await expecting({ item }, () => parts(value)[part]), model[part]);
    }
    const set = () => {
      assert.deepEqual(value.get(at), { mass: model[0][at], pos: { x: model[1][at], y: model[2][at] } });
      return value.set(at, { mass: number, pos: { x: number, y: number } });
    };
    this.keep(context, await consume(set), ...model.map((column) => column.with(at, number)));
  }

  async applyToFloats(item) {
    const { context, value: array, model } = item;
    const [[xs], choice, entries] = [model, Math.min(this.below(11), 8), this.entries(context)];
    const [at, value] = [this.index(xs.length), this.number()];
    const call = (action) =>
      expecting({ context, item, fails: choice >= 6 && at >= xs.length, consumes: choice === 8 }, action);
    const ys = this.numbers(xs.length + (choice === 7 && at >= xs.length ? 1 : 0));
    switch (choice) {
      case 0:
        return [await call(() => entries.identity(array)), xs];
      case 1:
        return [await call(() => entries.scale(-1, array)), xs.map((x) => -x)];
      case 2:
        return [await call(() => entries.start(array)), xs, 0];
      case 3:
        return [await call(() => new sim.State({ samples: array, rounds: 5 })), xs, 5];
      case 4: {
        const hits = [...xs.keys()].filter((place) => xs[place] === value);
        return [await call(() => entries.search(array, value)), BigInt64Array.from(hits, BigInt)];
      }
      case 5:
        return [await call(() => new sim.ParticleArray({ mass: array, pos: { x: array, y: ys } })), xs, xs, ys];
      case 6: {
        const indices = [...xs.keys()].reverse().toSpliced(xs.length >> 1, 0, at);
        const gathered = await call(() => entries.gather(array, BigInt64Array.from(indices, BigInt)));
        return [gathered, Float32Array.from(indices, (place) => xs[place])];
      }
      case 7:
        assert.ok((await call(() => entries.dot(array, ys))) === xs.reduce((sum, x, place) => sum + x * ys[place], 0));
        throw REFUSED;
      default:
        return [await call(() => entries.poke(array, at, value)), changed(xs, at, value)];
    }
  }

  async run(steps) {
    for (let step = 0; step < steps; step++) {
      await this.step().catch((error) => {
        if (error !== REFUSED) throw error;
      });
    }
  }
}

async function round(seed) {
  // Libraries keep freed blocks from 1 MiB for reuse.
  const [long, steps] = seed % 8 === 7 ? [1 << 18, 40] : [2000, 300];
  const world = { long, contexts: [newContext(), newContext()], items: [] };
  const users = Array.from({ length: seed % 4 ? 3 : 1 }, (_, at) => new User(world, 3 * seed + at));
  await Promise.all(users.map((user) => user.run(steps)));
  world.contexts.length = 0;
  collect();
  await setImmediate();
  world.items.forEach(check);
}

if (isMainThread) {
  const [first, seconds] = [process.env.MODEL_SEED, process.env.MODEL_SECONDS].map((text) => Number(text ?? 0));
  const end = performance.now() + 1000 * seconds;
  for (let seed = first; seed < first + 8 || performance.now() < end; seed++) {
    console.error(`MODEL_SEED=${seed}`);
    // A worker has a world of its own, and ends with live handles.
    const worker = seed % 4 === 1 && new Worker(new URL(import.meta.url), { workerData: seed + 1 });
    await Promise.all([round(seed), worker && once(worker, "exit")]);
  }
} else {
  await round(workerData);
}
