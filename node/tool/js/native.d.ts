// What the tool's addon exports.
import type { Addon } from "../../src/js/native.js";

/** Which code runs each entry of a library. */
export interface Tiers {
  standings(): [entry: string, tier: "jit" | "c", reason: string][];
  /** Moves these entries towards C. Once that is over, it says whether any is held back on the JIT. */
  hasten(entries: string[]): "pending" | "fastest" | "held";
}

/** A library with what its compiler said, or the error to throw. */
export type Outcome =
  { addon: Addon; warnings: string[]; explanation: string; tiers: Tiers } | { class: string; message: string };

/** Each function checks the options, which hold the source text if there is no path. */
export interface Loader {
  load(path: string | undefined, options: unknown): Outcome;
  /** Compiles on another thread. */
  loadAsync(path: string | undefined, options: unknown): Outcome | Promise<Outcome>;
}
