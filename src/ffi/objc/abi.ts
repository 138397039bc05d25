// How values cross into C. bun:ffi has no struct type, so a struct is passed as the words that the CPU would see.
import { CFunction, CString, type FFITypeOrString, JSCallback, type Pointer, ptr } from "bun:ffi";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { type CMTime, isStruct, type PlainType, STRUCT_FIELDS } from "./types.ts";

const FLOAT_REGISTERS = 8;
const X64_INTEGER_REGISTERS = 6;
const TIME_IS_VALID = 1n;

/** Where one argument of the C call comes from: one of ours, a field of it, or nothing. */
interface Slot {
  type: PlainType;
  at?: number;
  field?: string | number;
}

function ffiTypeOf(type: PlainType): FFITypeOrString {
  if (isStruct(type)) throw new Error(`A ${type} cannot be returned or called back by value.`);
  if (type === "bool") return "u8";
  return type === "id" || type === "ptr" || type === "sel" || type === "cstring" || type === "time" ? "u64" : type;
}

/** Refuses a call that would spill other arguments onto the stack, where Apple's arm64 packs them in its own way. */
function slotsOf(types: readonly PlainType[]): Slot[] {
  const isX64 = process.arch === "x64";
  const inRegisters: Slot[] = [];
  const onStack: Slot[] = [];
  for (const [at, type] of types.entries()) {
    if (isStruct(type))
      (type === "rect" && isX64 ? onStack : inRegisters).push(
        ...STRUCT_FIELDS[type].map((field): Slot => ({ type: "f64", at, field })),
      );
    // arm64 passes a time by the address of a copy.
    else if (type === "time" && isX64) onStack.push(...[0, 1, 2].map((field): Slot => ({ type: "i64", at, field })));
    else inRegisters.push({ type, at });
  }
  const floats = inRegisters.filter(({ type }) => type === "f32" || type === "f64").length;
  const freeIntegers = (onStack.length > 0 ? X64_INTEGER_REGISTERS : 8) - (inRegisters.length - floats);
  if (floats > FLOAT_REGISTERS || freeIntegers < 0)
    throw new Error(`The arguments ${types.join(", ")} do not fit in the registers.`);
  if (onStack.length === 0) return inRegisters;
  // x86_64 passes a rect or a time in memory, where arguments go once the registers are full.
  const filling = [
    ...Array<Slot>(FLOAT_REGISTERS - floats).fill({ type: "f64" }),
    ...Array<Slot>(freeIntegers).fill({ type: "i64" }),
  ];
  return [...inRegisters, ...filling, ...onStack];
}

function wordsOf({ value, timescale }: CMTime): BigInt64Array {
  return BigInt64Array.of(value, BigInt(timescale) | (TIME_IS_VALID << 32n), 0n);
}

export function addressOf(memory: NodeJS.TypedArray): bigint {
  return memory.length === 0 ? 0n : BigInt(ptr(memory));
}

function lowered(type: PlainType, value: unknown, alive: unknown[]): unknown {
  if (type === "bool") return Number(value);
  const memory = type === "cstring" ? Buffer.from(`${value}\0`) : value;
  if (!ArrayBuffer.isView(memory)) return value;
  alive.push(memory);
  return addressOf(memory as NodeJS.TypedArray);
}

function raised(type: PlainType, value: unknown): unknown {
  if (type === "void") return undefined;
  if (type === "bool") return value !== 0;
  if (type === "cstring") return value ? new CString(Number(value) as Pointer).toString() : "";
  return type === "i64" || type === "u64" ? Number(value) : value;
}

/** The C function at `address`. A selector is passed as its address. */
export function nativeFunction(
  address: bigint,
  types: readonly PlainType[],
  result: PlainType,
): (args: readonly unknown[]) => unknown {
  const slots = slotsOf(types);
  const signature = { args: slots.map(({ type }) => ffiTypeOf(type)), returns: ffiTypeOf(result) };
  const call = CFunction({ ptr: Number(address) as Pointer, ...signature });
  return (args) => {
    const alive: unknown[] = [];
    const values = slots.map(({ type, at, field }) => {
      if (at === undefined) return 0;
      const given = types[at] === "time" ? wordsOf(args[at] as CMTime) : args[at];
      return field === undefined ? lowered(type, given, alive) : (given as Record<string | number, unknown>)[field];
    });
    const value = raised(result, call(...values));
    // Only addresses went into the call, so this use is what keeps their memory until it has returned.
    alive.length = 0;
    return value;
  };
}

const callbacks: JSCallback[] = [];

/** The address of a C function that calls `run`. It is never freed: native code may keep it. */
export function nativeCallback(
  types: readonly PlainType[],
  result: PlainType,
  run: (...args: unknown[]) => unknown,
  foreignThread: boolean,
): bigint {
  const guarded = (...args: unknown[]): unknown => {
    try {
      const value = run(...types.map((type, at) => raised(type, args[at])));
      return result === "void" ? undefined : lowered(result, value, []);
    } catch (error) {
      // An exception cannot unwind through native frames.
      log.error(`A native callback failed: ${messageOf(error)}`);
      return ffiTypeOf(result) === "u64" ? 0n : 0;
    }
  };
  const callback = new JSCallback(guarded, {
    args: types.map(ffiTypeOf),
    returns: ffiTypeOf(result),
    threadsafe: foreignThread,
  });
  callbacks.push(callback);
  return BigInt(callback.ptr as Pointer);
}
