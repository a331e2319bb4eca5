// What the Rust side of this crate and these scripts expect of each other.

/** What a `.node` file exports. */
export type Addon = (host: Host) => Native;

/** Makes objects for the addon. */
export interface Host {
  error(className: string, message: string): Error;
  /** An empty object of the class for a type. */
  instance(type: number): object;
  buffer(byteLength: number): ArrayBuffer;
  /** Whether to make one more buffer whose memory can't be freed before the event loop turns. */
  mayHandOver(byteLength: number): boolean;
}

/** Each function checks all its arguments, and throws the package's errors. */
export interface Native {
  /** A {@link Description}, as JSON. */
  readonly description: string;
  entry(position: number, options: { isMethod: boolean; isAsync: boolean }): (...args: unknown[]) => unknown;

  openContext(target: object, options: unknown): object;
  /** Makes `target` stand for `context`, or for the default context if that is undefined. */
  shareContext(target: object, context: object | undefined): object;
  adopt(context: object, value: unknown): object;
  sync(context: object): void;
  clearCaches(context: object): void;
  report(context: object): string;
  pauseProfiling(context: object): void;
  resumeProfiling(context: object): void;
  isClosed(context: object): boolean;
  close(context: object): void;

  arrayType(element: unknown, rank: unknown): number;
  build(target: object, type: number, value: unknown, context: unknown): object;
  /** With no type, the bytes may hold any array of scalars. */
  fromBytes(type: number | undefined, bytes: unknown, context: unknown): object;
  toBytes(handle: object): ArrayBuffer;
  typeOf(handle: object): number;
  isLive(handle: object): boolean;
  free(handle: object): void;
  /** A field or a column of a handle, which must be of this type. */
  part(handle: object, type: number, position: number): unknown;
  tag(sum: object): string;
  payload(sum: object): unknown[];
  shape(array: object): number[];
  get(array: object, index: unknown[]): unknown;
  set(array: object, index: unknown[], value: unknown): object;
  element(scalars: object): string;
  /** Elements of type `f16` are widened to `f32`, here and in `takeElements`. */
  copyElements(scalars: object): ArrayBuffer;
  takeElements(scalars: object): ArrayBuffer;
}

/** The part of the runtime's `Description` that the scripts read. */
export interface Description {
  backend: string;
  types: Type[];
  entries: { name: string; params: unknown[]; tuning_params?: string[] }[];
  registered?: string[];
}

export interface Type {
  class?: string;
  aliases?: string[];
  plain: boolean;
  kind: { record?: Field[]; sum?: unknown[]; array?: { columns: Field[] } };
}

export interface Field {
  name: string;
}
