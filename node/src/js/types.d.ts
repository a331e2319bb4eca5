// The types that are the same in every package, which exports them under `futhark`.

/// <reference lib="es2020" />
/// <reference lib="esnext.disposable" />

/** The typed array that holds each scalar type. */
export interface TypedArrays {
  i8: Int8Array;
  i16: Int16Array;
  i32: Int32Array;
  i64: BigInt64Array;
  u8: Uint8Array;
  u16: Uint16Array;
  u32: Uint32Array;
  u64: BigUint64Array;
  f16: Float32Array;
  f32: Float32Array;
  f64: Float64Array;
  bool: Uint8Array;
}

/** The name of a scalar type. */
export type ScalarType = keyof TypedArrays;

/** A scalar as it comes back. */
export type Scalar<T extends ScalarType> = T extends "bool" ? boolean : T extends "i64" | "u64" ? bigint : number;

/** A 64-bit integer or an index as it goes in. A number must be a safe integer. */
export type Integer = number | bigint;

/** A scalar as it goes in. */
export type ScalarInput<T extends ScalarType> = T extends "i64" | "u64" ? Integer : Scalar<T>;

/** A tuple with a `T` for each dimension. */
export type PerDimension<T, Rank extends number, Items extends T[] = []> = number extends Rank
  ? T[]
  : Items["length"] extends Rank
    ? Items
    : PerDimension<T, Rank, [...Items, T]>;

/** An array's rows: `Rank - 1` arrays around a `T`. */
export type Row<T, Rank extends number, Depth extends 0[] = [0]> = number extends Rank
  ? unknown
  : Depth["length"] extends Rank
    ? T
    : Row<T[], Rank, [...Depth, 0]>;

/** `Rank - 1` arrays around the arrays of type `Innermost`. */
export type Nested<Innermost, Rank extends number, Depth extends 0[] = [0]> = number extends Rank
  ? Innermost | readonly unknown[]
  : Depth["length"] extends Rank
    ? Innermost
    : Nested<readonly Innermost[], Rank, [...Depth, 0]>;

/** An array's elements in row-major order, with its dimensions. */
export interface Flat<Data> {
  readonly data: Data;
  readonly shape: readonly Integer[];
}

/** Scalars side by side. A typed array of the very type is not copied; any other is converted if no value is lost. */
export type Scalars<T extends ScalarType> =
  readonly ScalarInput<T>[] | Uint8ClampedArray | (T extends "bool" ? Uint8Array : TypedArrays[ScalarType]);

/** What may be given for an array of scalars. */
export type ArrayInput<T extends ScalarType, Rank extends number> =
  ScalarArray<T, Rank> | Nested<Scalars<T>, Rank> | Flat<Scalars<T>>;

/** Any other array, element by element. */
export type Rows<T, Rank extends number> = Nested<readonly T[], Rank> | Flat<readonly T[]>;

/** A value that lives in a context. It never changes, keeps the context alive, and is freed when it is collected. */
export interface Handle<Class extends string = string> {
  readonly [Symbol.toStringTag]: Class;
  /** The value in a form that `fromBytes` opens in any language and on any back end. */
  toBytes(): Uint8Array;
  /** Frees the value now. Calls that are under way keep what they need. */
  [Symbol.dispose](): void;
}

/** The class of a handle. Without a `context`, a value goes where its parts are, or else in the default context. */
export interface HandleClass<Instance, Input> {
  readonly prototype: Instance;
  /** Builds a value. Host arrays are copied, and handles shared. */
  new (value: Input, context?: BaseContext): Instance;
  /** Opens what `toBytes` gave. */
  fromBytes(bytes: Uint8Array, context?: BaseContext): Instance;
}

/** What all arrays have. Iterating gives the items of `toArray()`. */
export interface ArrayHandle<Class extends string, T, Rank extends number>
  extends Handle<Class>,
    Iterable<Row<T, Rank>> {
  /** The size of each dimension, outermost first. */
  readonly shape: PerDimension<number, Rank>;
  /** A copy of one row, or of one element if there is one dimension. */
  readonly [index: number]: Row<T, Rank>;
  /** A copy of one element. */
  get(...index: PerDimension<Integer, Rank>): T;
  /** A copy, as nested arrays. */
  toArray(): Row<T, Rank>[];
}

/** An array of scalars. */
export interface ScalarArray<T extends ScalarType, Rank extends number>
  extends ArrayHandle<"FutharkArray", Scalar<T>, Rank> {
  /** The size of the first dimension. */
  readonly length: number;
  /** The type of its elements. */
  readonly element: T;
  /** A copy of its elements, in row-major order. */
  toTypedArray(): TypedArrays[T];
  /** Consumes the handle and gives its elements, with no copy if they are in host memory that nothing shares. */
  intoTypedArray(): TypedArrays[T];
}

/** The class of the arrays of scalars. It makes only those of a type that the library uses. */
export interface ScalarArrayClass {
  readonly prototype: ScalarArray<ScalarType, number>;
  /** Copies an array into a context. */
  new <T extends ScalarType, Rank extends number>(
    value: NoInfer<ArrayInput<T, Rank>>,
    element: T,
    rank: Rank,
    context?: BaseContext,
  ): ScalarArray<T, Rank>;
  /** Opens what `toBytes` gave. The bytes decide the element type and rank, whatever the type arguments say. */
  fromBytes<T extends ScalarType = ScalarType, Rank extends number = number>(
    bytes: Uint8Array,
    context?: BaseContext,
  ): ScalarArray<T, Rank>;
}

/** An array of records, tuples, sums or other opaques. */
export interface OpaqueArray<Class extends string, T, Input, Rank extends number> extends ArrayHandle<Class, T, Rank> {
  /** Consumes the handle, and gives the array with one element replaced. */
  set(...indexAndValue: [...PerDimension<Integer, Rank>, Input]): this;
}

/** The settings of a context. One that the library's back end can't honour is an error. */
export interface ContextOptions {
  /** The most threads to use, instead of one for each processor. */
  threads?: number | undefined;
  /** Picks the GPU whose name contains this text. `#2` is the third GPU. */
  device?: string | undefined;
  /** Picks the OpenCL platform whose name contains this text. */
  platform?: string | undefined;
  /** Options for the compiler of GPU kernels. */
  buildOptions?: readonly string[] | undefined;
  /** Whether GPU arrays use managed memory, on CUDA and HIP. */
  unifiedMemory?: boolean | undefined;
  /** Values for the names in `futhark.tuningParams`, or for GPU defaults such as `default_thread_block_size`. */
  tuningParams?: Readonly<Record<string, Integer>> | undefined;
  /** A file that keeps compiled GPU kernels, so that the next context starts sooner. */
  cacheFile?: string | undefined;
  /** Whether Futhark logs what it does, to standard error unless there is a `logFile`. */
  logging?: boolean | undefined;
  /** Turns logging on, and appends to this file. */
  logFile?: string | undefined;
  /** Whether Futhark prints its debugging output and waits for each kernel. */
  debugging?: boolean | undefined;
  /** Whether Futhark records timings for `report`. */
  profiling?: boolean | undefined;
}

/** What a context has besides its library's entries. */
export interface BaseContext {
  /** Copies a handle from another context into this one. */
  adopt<T extends Handle>(value: T): T;
  /** Waits for the call that is running, and for the device. Every call already waits for its own work. */
  sync(): void;
  /** Gives back the memory that the context keeps for reuse. */
  clearCaches(): void;
  /** Futhark's report of peak memory and, with profiling on, of the timings since the last report. */
  report(): string;
  /** Stops recording timings. */
  pauseProfiling(): void;
  /** Records timings again. */
  resumeProfiling(): void;
  /** Whether the context has been closed. */
  isClosed(): boolean;
  /** Refuses calls from now on. Handles stay readable, and the context's resources go with the last of them. */
  close(): void;
  /** The same as `close`. */
  [Symbol.dispose](): void;
}

/** The same functions, run on another thread. They copy their arguments' buffers before they return. */
export type Promised<Entries> = {
  [Name in keyof Entries]: Entries[Name] extends (...args: infer Arguments) => infer Result
    ? (...args: Arguments) => Promise<Result>
    : never;
};
