// What the declarations of `bindgen-fut` must accept and refuse. This is checked as ESM and as CommonJS, and never run.
import { CompileError, type FutharkError, type futhark, load, type Module, promises } from "bindgen-fut";

export async function accepted(): Promise<FutharkError> {
  const sim: Module = load("sim.fut", { backend: "multicore", entries: ["helper"], optimise: false });
  using context = new sim.Context({ threads: 2 });
  const xs: futhark.ScalarArray<"f32", 1> = new sim.FutharkArray([1, 2], "f32", 1, context);
  await context.promises.dot(xs, sim.scale(2, xs));
  const { add } = await promises.load({ source: "entry add = (i32.+)", name: "adder", warnings: "deny" });
  add(1, 2);
  (await sim.futhark.waitForC({ entries: ["dot"], timeout: 1000 })) satisfies boolean;
  sim.futhark.tiers().dot?.name satisfies "jit" | "c" | undefined;
  load<{ next(x: number): number }>(new URL("file:///next.json"), { library: "libnext.so" }).next(1) satisfies number;
  return new CompileError("a diagnostic");
}

export function refused(): void {
  // @ts-expect-error: there is no such option.
  load("sim.fut", { optimize: false });
  // @ts-expect-error: there is no such back end.
  load("sim.fut", { backend: "wasm" });
  // @ts-expect-error: the text is missing.
  load({ name: "sim" });
  // @ts-expect-error: a shared library goes with a manifest.
  load({ source: "", library: "libsim.so" });
  // @ts-expect-error: a context's options are checked too.
  new (load("sim.fut").Context)({ threads: "2" });
  // @ts-expect-error: it is a promise.
  promises.load("sim.fut").add(1, 2);
}
