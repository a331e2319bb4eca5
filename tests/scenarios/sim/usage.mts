// What the declarations must accept, and what they must refuse. This is checked as ESM and as CommonJS, and never run.
import * as sim from "sim";

export async function accepted(): Promise<void> {
  using context = new sim.Context({ threads: 2, tuningParams: { tile: 16 } });
  const id: bigint = context.nextId(1);
  const [low, high]: [number, number] = sim.extent(Float64Array.of(1, 2));

  using grid: sim.FutharkArray<"f64", 2> = await context.promises.grid(id, 3);
  const [rows, columns]: [number, number] = grid.shape;
  const nested: number[][] = [...grid, ...grid.toArray(), [grid.get(0, 1n), low, high]];
  sim.rowSums(nested);
  grid[grid.length - 1] satisfies number[] | undefined;
  sim.spawn(1).length satisfies number;
  sim.rowSums({ data: grid.intoTypedArray() satisfies Float64Array, shape: [rows, columns] });
  sim.total(new sim.FutharkArray([1, 2], "i32", 1, context));
  sim.dot(sim.FutharkArray.fromBytes(sim.primes().toBytes()), [1, 2, 3, 4]);

  const particles = sim.spawn(3).set(0, { pos: { x: 1, y: 2 }, mass: 3 });
  sim.totalMass({ mass: particles.mass, pos: particles.pos });
  sim.totalMass([...particles].map(sim.heavier));
  sim.pull({ tag: "spring", payload: [particles.get(0).pos, 1] });

  const state: sim.State = sim.step({ samples: [1], rounds: 0 });
  sim.step(context.adopt(sim.State.fromBytes(new sim.State(state).toBytes())));
  const found = await sim.promises.search(state.samples, 1);
  if (found.tag === "hits") found.payload[0].toArray() satisfies bigint[];

  sim.futhark.backend satisfies "c";
  sim.futhark.tuningParams.dot satisfies readonly string[];
  sim.futhark.defaultContext() satisfies sim.Context;
}

export function narrowed(value: unknown): number | string | undefined {
  if (value instanceof sim.State) return value.rounds;
  return value instanceof sim.ProgramError ? value.message : undefined;
}

export function refused(options: sim.futhark.ContextOptions): void {
  // @ts-expect-error: a string is not a number
  sim.add("1", 2);
  // @ts-expect-error: the elements are f32, not i32
  sim.total(sim.primes());
  // @ts-expect-error: the rank is 1, not 2
  sim.rowSums([1, 2]);
  // @ts-expect-error: the index needs two parts
  sim.grid(1, 1).get(0);
  // @ts-expect-error: there is no such variant
  sim.pull({ tag: "wind", payload: [] });
  // @ts-expect-error: values never change
  sim.start([1]).rounds = 1;
  // @ts-expect-error: there is no such option
  new sim.Context({ ...options, thread: 1 });
}
