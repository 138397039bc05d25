// Stands in for Apple's frameworks: it records calls, refuses what the tables do not declare, and answers as told.
import { FRAMEWORKS } from "../../../src/ffi/frameworks/all.ts";
import { type Declared, type Implementation, type Runtime, useRuntime } from "../../../src/ffi/objc/runtime.ts";
import { type Id, isStruct, type NativeType, NIL, STRUCT_FIELDS } from "../../../src/ffi/objc/types.ts";

/** By "Class -selector:", "Interface function" or a function's name. A method's receiver comes first unless it is the class. */
export type Answers = Record<string, unknown | ((...args) => unknown)>;

function isValid(type: NativeType, value: unknown): boolean {
  if (typeof type !== "string") return typeof value === "function";
  if (isStruct(type)) return STRUCT_FIELDS[type].every((field) => Number.isFinite(value?.[field]));
  if (type === "time") return typeof value?.value === "bigint" && value.timescale > 0;
  if (type === "id") return typeof value === "bigint";
  if (type === "ptr") return typeof value === "bigint" || ArrayBuffer.isView(value);
  if (type === "sel" || type === "cstring") return typeof value === "string";
  if (type === "bool") return typeof value === "boolean";
  return type.startsWith("f") ? Number.isFinite(value) : Number.isInteger(value) || typeof value === "bigint";
}

/** Hold it with `using`. Objects are JavaScript values: `wrap` makes one, and recorded arguments are unwrapped. */
export class Recorder implements Runtime {
  readonly calls: { name: string; args: unknown[] }[] = [];
  /** By selector, the methods that the code under test has implemented. */
  readonly implemented = new Map<string, Implementation["run"]>();
  private readonly values = new Map<Id, unknown>();
  private readonly named = new Map<string, Id>();
  /** How many references to each object are the caller's to release. */
  private readonly owned = new Map<Id, number>();
  private pools = 0;

  constructor(readonly answers: Answers = {}) {
    useRuntime(this);
  }

  wrap(value: unknown): Id {
    if (value === undefined || value === null) return NIL;
    const id = 0x8000000000000000n + BigInt(this.values.size + 1);
    this.values.set(id, value);
    return id;
  }

  unwrap(value: unknown) {
    return value === NIL ? null : this.values.has(value as Id) ? this.values.get(value as Id) : value;
  }

  argumentsOf(name: string): unknown[][] {
    return this.calls.filter((call) => call.name === name).map(({ args }) => args);
  }

  /** The objects that were made or retained, and neither released nor handed to a pool. */
  leaked(): unknown[] {
    return [...this.owned].filter(([, count]) => count > 0).map(([id]) => this.unwrap(id));
  }

  /** For an object that an answer hands over through a pointer. */
  handOver(value: unknown): Id {
    return this.count(this.wrap(value), 1);
  }

  call(declared: Declared, args: unknown[]): unknown {
    return this.perform(declared, [], args);
  }

  send(declared: Declared, receiver: Id, args: unknown[]): unknown {
    if (receiver === NIL) throw new Error(`${declared.name} was sent to nil.`);
    return this.perform(declared, declared.name.startsWith("+") ? [] : [receiver], args);
  }

  callThrough(declared: Declared, _offset: number, self: bigint, args: unknown[]): unknown {
    return this.perform(declared, [self], args);
  }

  classNamed(_framework: string, name: string): Id {
    if (!this.named.has(name)) this.named.set(name, this.wrap(name));
    return this.named.get(name);
  }

  /** A constant's value is its name. */
  constant(framework: string, name: string): Id {
    return this.classNamed(framework, name);
  }

  address(framework: string, name: string): bigint {
    return this.classNamed(framework, name);
  }

  implement(methods: readonly Implementation[]): Id {
    for (const { name, run } of methods) this.implemented.set(name, run);
    return this.wrap({ delegate: methods });
  }

  [Symbol.dispose](): void {
    useRuntime(undefined);
  }

  private count(id: Id, change: number): Id {
    const count = (this.owned.get(id) ?? 0) + change;
    if (count < 0) throw new Error(`${Bun.inspect(this.unwrap(id))} was released by one who does not own it.`);
    if (id !== NIL) this.owned.set(id, count);
    return id;
  }

  private perform({ framework, owner, name: entry, signature }: Declared, receiver: Id[], args: unknown[]): unknown {
    const name = `${owner} ${entry}`.trim();
    const table = FRAMEWORKS.find((candidate) => candidate.framework === framework)?.table;
    const listed = owner
      ? (table?.classes?.[owner]?.[entry] ?? table?.interfaces?.[owner]?.[entry]?.[1])
      : table?.functions?.[entry];
    if (listed !== signature) throw new Error(`${name} is not in the tables.`);
    const [types, result] = signature;
    if (args.length !== types.length || !types.every((type, at) => isValid(type, args[at])))
      throw new Error(`${name} takes ${JSON.stringify(types)}, not ${Bun.inspect(args)}.`);

    if (owner === "NSAutoreleasePool") this.pools += entry === "+new" ? 1 : -1;
    else if (this.pools === 0 && (result === "id" || /^[+-]/.test(entry)))
      throw new Error(`${name} was called outside a pool.`);
    const change = { "-retain": 1, "-release": -1, "-autorelease": -1 }[entry];
    if (change) return this.count(receiver[0], change);
    if (entry === "CFRelease") return void this.count(args[0] as Id, -1);

    const values = [...receiver, ...args].map((value) => this.unwrap(value));
    const answer = name in this.answers ? this.answers[name] : this.foundation[name];
    if (!(name in this.foundation) && owner !== "NSAutoreleasePool") this.calls.push({ name, args: values });
    const given = typeof answer === "function" ? answer(...values) : answer;
    if (result !== "id")
      return (
        given ?? { void: undefined, bool: false, cstring: "", ptr: 0n }[result] ?? (result === "void" ? undefined : 0)
      );
    if (entry.startsWith("-init")) return given === null ? NIL : receiver[0];
    const id =
      typeof given === "bigint"
        ? given
        : this.wrap(answer === undefined && !(name in this.answers) ? { madeBy: name, args: values } : given);
    const isOurs = owner !== "NSAutoreleasePool" && /^[+-](alloc|new|copy|mutableCopy)|^\w*(Create|Copy)/.test(entry);
    return isOurs ? this.count(id, 1) : id;
  }

  /** Strings, arrays, dictionaries and data behave, so that a test sees plain values. */
  private readonly foundation: Answers = {
    "NSString +stringWithCharacters:length:": (units) => Buffer.from(units.buffer).toString("utf16le"),
    "NSString -UTF8String": (text) => text,
    "NSArray +arrayWithObjects:count:": (ids) => [...ids].map((id) => this.unwrap(id)),
    "NSArray -count": (items) => items.length,
    "NSArray -objectAtIndex:": (items, at) => items[at],
    "NSDictionary +dictionaryWithObjects:forKeys:count:": (values, keys) =>
      Object.fromEntries([...keys].map((key, at) => [this.unwrap(key), this.unwrap(values[at])])),
    "NSDictionary -objectForKey:": (dictionary, key) => dictionary[key],
    "NSData +dataWithBytes:length:": (bytes, length) => Uint8Array.from(bytes.subarray(0, length)),
    "NSData -length": (data) => data.length,
    "NSData -getBytes:length:": (data, into) => into.set(data),
    "NSNumber -boolValue": Boolean,
    "NSNumber -doubleValue": Number,
    "NSNumber +numberWithBool:": (value) => value,
    "NSNumber +numberWithUnsignedInt:": (value) => value,
    "NSNumber +numberWithDouble:": (value) => value,
  };
}
