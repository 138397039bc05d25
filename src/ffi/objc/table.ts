import { type Declared, runtime } from "./runtime.ts";
import type { ArgumentOf, ArgumentsOf, Id, ReceivedOf, ResultOf, Signature } from "./types.ts";

type Methods = Readonly<Record<`${"+" | "-"}${string}`, Signature>>;

/** All that we use of one framework. The tests check each entry against Apple's SDK, and `selftest` against the system. */
export interface Table {
  readonly classes?: Readonly<Record<string, Methods>>;
  /** Those that we implement. */
  readonly protocols?: Readonly<Record<string, Methods>>;
  readonly functions?: Readonly<Record<string, Signature>>;
  /** Those of the functions that no header declares, so that only `selftest` can check them. */
  readonly unpublished?: readonly string[];
  /** Global variables that hold an object. */
  readonly constants?: readonly string[];
  /** Global structs, which are used by their address. */
  readonly addresses?: readonly string[];
  /** Each case without the prefix that all of its enum share, as in `CGEventType: { LeftMouseDown: 1 }`. */
  readonly enums?: Readonly<Record<string, Readonly<Record<string, number | bigint>>>>;
  /** Numeric constants outside a named enum. */
  readonly numbers?: Readonly<Record<string, number | bigint>>;
  /** The layout of structs that are passed by address. */
  readonly structs?: Readonly<Record<string, { size: number; offsets: Readonly<Record<string, number>> }>>;
  /** Structs of function pointers. A signature leaves out the first argument, the interface itself. */
  readonly interfaces?: Readonly<Record<string, Readonly<Record<string, readonly [offset: number, Signature]>>>>;
}

type Function<S> = S extends Signature ? (...args: ArgumentsOf<S[0]>) => ResultOf<S> : never;
type Method<S> = S extends Signature ? (receiver: Id, ...args: ArgumentsOf<S[0]>) => ResultOf<S> : never;
type Handler<S> = S extends Signature
  ? (...args: ReceivedOf<S[0]> & unknown[]) => S[1] extends "void" ? unknown : ArgumentOf<S[1]>
  : never;

type Class<M> = { readonly class: Id } & {
  readonly [Name in keyof M]: Name extends `+${string}` ? Function<M[Name]> : Method<M[Name]>;
};

interface Protocol<M> {
  /** See `BlockType` for what `foreignThread` forbids. */
  implement(handlers: { [Name in keyof M]?: Handler<M[Name]> }, options?: { foreignThread?: boolean }): Id;
}

type Interface<M> = {
  readonly [Name in keyof M]: M[Name] extends readonly [number, infer S] ? Method<S> : never;
};

type NamesIn<List> = List extends readonly (infer Name extends string)[] ? Name : never;

export type Framework<T extends Table> = { readonly framework: string; readonly table: T } & {
  readonly [Name in keyof T["classes"]]: Class<T["classes"][Name]>;
} & { readonly [Name in keyof T["protocols"]]: Protocol<T["protocols"][Name]> } & {
  readonly [Name in keyof T["functions"]]: Function<T["functions"][Name]>;
} & { readonly [Name in keyof T["interfaces"]]: Interface<T["interfaces"][Name]> } & Readonly<
    Record<NamesIn<T["constants"]> | NamesIn<T["addresses"]>, Id>
  > & { readonly [Name in keyof T["enums"]]: T["enums"][Name] } & {
    readonly [Name in keyof T["numbers"]]: T["numbers"][Name];
  } & {
    readonly [Name in keyof T["structs"]]: T["structs"][Name];
  };

function mapValues<T>(
  record: Readonly<Record<string, T>> | undefined,
  map: (value: T, name: string) => unknown,
): object {
  return Object.fromEntries(Object.entries(record ?? {}).map(([name, value]) => [name, map(value, name)]));
}

/**
 * Turns a table into the only way to call its framework, as in `AppKit.NSAlert["-setMessageText:"](alert, text)`.
 * Nothing is loaded before the first call.
 */
export function framework<const T extends Table>(name: string, table: T): Framework<T> {
  const declare = (owner: string, entry: string, signature: Signature): Declared => ({
    framework: name,
    owner,
    name: entry,
    signature,
  });

  const bindClass = (methods: Methods, owner: string): object => {
    const own = (): Id => runtime().classNamed(name, owner);
    const bound = mapValues(methods, (signature, selector) => {
      const declared = declare(owner, selector, signature);
      return selector.startsWith("+")
        ? (...args: unknown[]) => runtime().send(declared, own(), args)
        : (receiver: Id, ...args: unknown[]) => runtime().send(declared, receiver, args);
    });
    return Object.defineProperty(bound, "class", { get: own });
  };

  const bindProtocol = (methods: Methods, owner: string): Protocol<Methods> => ({
    implement(handlers, { foreignThread = false } = {}) {
      const implementations = Object.entries(methods).flatMap(([selector, signature]) => {
        const run = (handlers as Record<string, (...args: unknown[]) => unknown>)[selector];
        return run ? [{ ...declare(owner, selector, signature), run }] : [];
      });
      return runtime().implement(implementations, foreignThread);
    },
  });

  const bound = {
    framework: name,
    table,
    ...table.enums,
    ...table.numbers,
    ...table.structs,
    ...mapValues(table.classes, bindClass),
    ...mapValues(table.protocols, bindProtocol),
    ...mapValues(table.functions, (signature, entry) => {
      const declared = declare("", entry, signature);
      return (...args: unknown[]) => runtime().call(declared, args);
    }),
    ...mapValues(table.interfaces, (functions, owner) =>
      mapValues(functions, ([offset, signature], entry) => {
        const declared = declare(owner, entry, signature);
        return (self: bigint, ...args: unknown[]) => runtime().callThrough(declared, offset, self, args);
      }),
    ),
  };
  for (const constant of table.constants ?? [])
    Object.defineProperty(bound, constant, { get: () => runtime().constant(name, constant) });
  for (const symbol of table.addresses ?? [])
    Object.defineProperty(bound, symbol, { get: () => runtime().address(name, symbol) });
  return bound as Framework<T>;
}
