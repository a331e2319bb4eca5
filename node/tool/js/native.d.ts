// What the tool's addon exports.
import type { Addon } from "../../src/js/native.js";

/** A library with what its compiler said, or the error to throw. */
export type Outcome = { addon: Addon; warnings: string[]; explanation: string } | { class: string; message: string };

/** Each function checks the options, which hold the source text if there is no path. */
export interface Loader {
  load(path: string | undefined, options: unknown): Outcome;
  /** Compiles on another thread. */
  loadAsync(path: string | undefined, options: unknown): Outcome | Promise<Outcome>;
}
