import { Foundation } from "../frameworks/foundation.ts";
import { ObjC } from "../frameworks/objc.ts";
import { nativeCallback, nativeFunction } from "./abi.ts";
import { Blocks } from "./blocks.ts";
import { applePath, Libraries, missingNative, readAddress } from "./libraries.ts";
import type { Declared, Implementation, Runtime } from "./runtime.ts";
import {
  type BlockType,
  type Id,
  isStruct,
  type NativeType,
  NIL,
  type PlainType,
  STRUCT_FIELDS,
  type StructType,
} from "./types.ts";

const BLOCK_INVOKE_OFFSET = 16;

const ENCODINGS: Partial<Record<PlainType, string>> = {
  ...{ void: "v", id: "@", sel: ":", ptr: "^v", cstring: "*", bool: process.arch === "arm64" ? "B" : "c" },
  ...{ i8: "c", u8: "C", i16: "s", u16: "S", i32: "i", u32: "I", i64: "q", u64: "Q", f32: "f", f64: "d" },
};

/** The system's own libraries. */
export class NativeRuntime implements Runtime {
  readonly libraries: Libraries;
  private readonly functions = new Map<string, (args: readonly unknown[]) => unknown>();
  private readonly blocks = new Map<BlockType, Blocks>();

  constructor(pathOf: (framework: string) => string = applePath) {
    this.libraries = new Libraries(pathOf);
  }

  call({ framework, name, signature: [types, result] }: Declared, args: unknown[]): unknown {
    return this.invoke(this.libraries.symbol(framework, name), types, result, args);
  }

  callThrough({ signature: [types, result] }: Declared, offset: number, self: bigint, args: unknown[]): unknown {
    return this.invoke(readAddress(readAddress(self), offset), ["ptr", ...types], result, [self, ...args]);
  }

  /** An unknown selector would raise an exception, which ends the process, so the receiver is asked first. */
  send({ owner, name, signature: [types, result] }: Declared, receiver: Id, args: unknown[]): unknown {
    const selector = name.slice(1);
    if (receiver === NIL) throw new Error(`${name[0]}[${owner} ${selector}] was sent to nil.`);
    if (!this.dispatch(receiver, "respondsToSelector:", ["sel"], "bool", [selector]))
      throw missingNative(`${name[0]}[${owner} ${selector}]`);
    if (!isStruct(result)) return this.dispatch(receiver, selector, types, result, args);
    if (types.length > 0) throw new Error(`${selector} returns a struct, so it can take no arguments.`);
    return structResult(receiver, selector, result);
  }

  classNamed(framework: string, name: string): Id {
    this.libraries.load(framework);
    const found = ObjC.objc_getClass(name);
    if (found === NIL) throw missingNative(`class ${name}`);
    return found;
  }

  constant(framework: string, name: string): Id {
    return readAddress(this.libraries.symbol(framework, name));
  }

  address(framework: string, name: string): bigint {
    return this.libraries.symbol(framework, name);
  }

  implement(methods: readonly Implementation[], foreignThread: boolean): Id {
    const name = `OpenClaw${crypto.randomUUID().replaceAll("-", "")}`;
    const made = ObjC.objc_allocateClassPair(Foundation.NSObject.class, name, 0);
    for (const { name: selector, signature, run } of methods) {
      const [types, result] = [["id", "sel", ...signature[0].map(plain)] as const, signature[1]];
      const method = (_self: unknown, _selector: unknown, ...args: unknown[]): unknown =>
        run(...signature[0].map((type, at) => this.received(type, args[at])));
      const address = nativeCallback(types, result, method, foreignThread);
      ObjC.class_addMethod(
        made,
        selector.slice(1),
        address,
        [result, ...types].map((type) => ENCODINGS[type]).join(""),
      );
    }
    ObjC.objc_registerClassPair(made);
    return this.dispatch(made, "new", [], "id", []) as Id;
  }

  /** The function that delivers a message. GNUstep, on which the tests run, finds it in another way. */
  protected messenger(_receiver: Id, _selector: string): bigint {
    return this.libraries.symbol("objc", "objc_msgSend");
  }

  private dispatch(
    receiver: Id,
    selector: string,
    types: readonly NativeType[],
    result: PlainType,
    args: unknown[],
  ): unknown {
    return this.invoke(this.messenger(receiver, selector), ["id", "sel", ...types], result, [
      receiver,
      selector,
      ...args,
    ]);
  }

  protected invoke(address: bigint, types: readonly NativeType[], result: PlainType, args: unknown[]): unknown {
    const plainTypes = types.map(plain);
    const key = `${address} ${plainTypes} ${result}`;
    const call = this.functions.get(key) ?? nativeFunction(address, plainTypes, result);
    this.functions.set(key, call);
    return call(types.map((type, at) => this.prepared(type, args[at])));
  }

  private received(type: NativeType, value: unknown): unknown {
    if (typeof type === "string") return value;
    const invoke = readAddress(value as bigint, BLOCK_INVOKE_OFFSET);
    return (...args: unknown[]) => this.invoke(invoke, ["ptr", ...type.block], "void", [value, ...args]);
  }

  private prepared(type: NativeType, value: unknown): unknown {
    if (type === "sel") return ObjC.sel_registerName(value as string);
    if (typeof type === "string") return value;
    const blocks = this.blocks.get(type) ?? new Blocks(this.libraries.symbol("System", "_NSConcreteGlobalBlock"), type);
    this.blocks.set(type, blocks);
    return blocks.wrap(value as (...args: unknown[]) => void);
  }
}

function plain(type: NativeType): PlainType {
  return typeof type === "string" ? type : "ptr";
}

/** Each CPU returns a struct in a way that bun:ffi cannot read, and NSInvocation knows them all. */
function structResult(receiver: Id, selector: string, type: StructType): Record<string, number | undefined> {
  const { NSInvocation, NSObject } = Foundation;
  const signature = NSObject["-methodSignatureForSelector:"](receiver, selector);
  const invocation = NSInvocation["+invocationWithMethodSignature:"](signature);
  NSInvocation["-setSelector:"](invocation, selector);
  NSInvocation["-invokeWithTarget:"](invocation, receiver);
  const values = new Float64Array(STRUCT_FIELDS.rect.length);
  NSInvocation["-getReturnValue:"](invocation, values);
  return Object.fromEntries(STRUCT_FIELDS[type].map((field, at) => [field, values[at]]));
}
