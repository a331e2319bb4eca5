// The types of the package `bindgen-fut`.
import type * as futhark from "../../src/js/types.js";

export type { futhark };

/** The base of the errors below, and the error for a bad manifest or a missing tool. Every loaded module shares them. */
export declare class FutharkError extends Error {}
/** The compiler could not read the program, or refused it. The message is its diagnostic. */
export declare class CompileError extends FutharkError {}
/** The program failed in a call, or rejected the sizes of its arguments. */
export declare class ProgramError extends FutharkError {}
/** A handle was used after it was consumed or freed. */
export declare class ConsumedError extends FutharkError {}
/** A context could not be made, is closed, or is not the one that a value belongs to. */
export declare class ContextError extends FutharkError {}

/** A back end whose C is compiled and cached. `hip` needs a `compiler`. */
export type Backend = "c" | "multicore" | "opencl" | "cuda" | "hip";

/** How to load a program. */
export interface LoadOptions {
  /**
   * By default a program starts on the JIT, and its hot entries move to C if there is a C compiler. `"jit"` stays on the
   * JIT. With a `compiler`, the default is `"multicore"`.
   */
  backend?: "jit" | Backend | undefined;
  /** Upstream's compiler, such as `"futhark"`, to use instead of the bundled one. */
  compiler?: string | URL | undefined;
  /** A manifest's shared library, if that is not beside it. */
  library?: string | URL | undefined;
  /** Functions to treat as entry points, besides those that are. */
  entries?: readonly string[] | undefined;
  /** Whether to check even the code that is marked `#[unsafe]`. */
  safe?: boolean | undefined;
  /** `false` leaves every loop as it is written, with no fusion and no vectors. */
  optimise?: boolean | undefined;
  /** Whether to print, on standard error, what was fused and chosen for each loop, and whether C will follow. */
  explain?: boolean | undefined;
  /** Libraries that may do large matrix products, such as `["blas"]`. */
  vendors?: readonly string[] | undefined;
  /** A TOML file that registers C functions. */
  symbols?: string | URL | undefined;
  /** What each symbol does where nothing that is registered fits. The default is `"generic"`. */
  fallbacks?: Readonly<Record<string, "generic" | "builtin" | "none">> | undefined;
  /** Whether the compiler's warnings go to `process.emitWarning`, nowhere, or into an error. */
  warnings?: "show" | "hide" | "deny" | undefined;
}

/** A program's text, and how to load it. */
export interface Source extends Omit<LoadOptions, "library"> {
  source: string;
  /** It is read as if it were the file `NAME.fut`, for messages and for its imports. The default is `"program"`. */
  name?: string | undefined;
}

/** The entries and classes of a program, which TypeScript can't know. */
export interface Members {
  // biome-ignore lint/suspicious/noExplicitAny: `unknown` would need a cast at every call.
  readonly [name: string]: any;
}

/** A place where a module's entries run and its arrays live. */
export interface Context extends futhark.BaseContext, Members {
  /** The entries as async functions that run in this context. */
  readonly promises: Members;
}

/** The code that an entry's next call runs. */
export interface Tier {
  readonly name: "jit" | "c";
  /** Why that is so. Its wording may change. */
  readonly reason: string;
}

/** What `waitForC` waits for. */
export interface WaitOptions {
  /** The names of entries. The default is all of them. */
  entries?: readonly string[] | undefined;
  /** How many milliseconds to wait at most. */
  timeout?: number | undefined;
}

/** What a generated package would export. It is freed once it and all its functions and values have been dropped. */
export interface Module extends Members {
  readonly Context: { readonly prototype: Context; new (options?: futhark.ContextOptions): Context };
  readonly FutharkArray: futhark.ScalarArrayClass;
  readonly FutharkError: typeof FutharkError;
  readonly ProgramError: typeof ProgramError;
  readonly ConsumedError: typeof ConsumedError;
  readonly ContextError: typeof ContextError;
  /** The entries as async functions. */
  readonly promises: Members;
  readonly futhark: {
    /** Where the code runs. The JIT counts as `"multicore"`. */
    readonly backend: Backend | "ispc";
    /** The names of the tuning parameters that affect each entry. */
    readonly tuningParams: Readonly<Record<string, readonly string[]>>;
    /** The context of calls that name none. */
    defaultContext(): Context;
    /** Whether a function symbol, such as `gemm`, had an implementation when the program was loaded. */
    isRegistered(symbol: string): boolean;
    /** The tier of each entry now. */
    tiers(): Record<string, Tier>;
    /** Moves entries to C now. It gives whether each then runs C, or does too little to gain from it. */
    waitForC(options?: WaitOptions): Promise<boolean>;
  };
}

/** Loads a `.fut` file, or a manifest. `Api` may be your own description of its exports, which is not checked. */
export declare function load<Api = Module>(path: string | URL, options?: LoadOptions): NoInfer<Api>;
/** Loads a program from its text. */
export declare function load<Api = Module>(source: Source): NoInfer<Api>;

export declare const promises: {
  /** As `load`, but it compiles on another thread. */
  load<Api = Module>(path: string | URL, options?: LoadOptions): Promise<NoInfer<Api>>;
  load<Api = Module>(source: Source): Promise<NoInfer<Api>>;
};
