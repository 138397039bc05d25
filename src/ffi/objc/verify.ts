// Compares a table with the running system, without calling anything that it declares but `alloc`.
import { CString, type Pointer } from "bun:ffi";
import { ObjC } from "../frameworks/objc.ts";
import { readAddress } from "./libraries.ts";
import type { NativeRuntime } from "./native.ts";
import type { Table } from "./table.ts";
import { type Id, type NativeType, NIL, type PlainType, type Signature } from "./types.ts";

/** Signedness is ignored: it does not change how a value is passed. A Core Foundation object is a pointer. */
const ENCODINGS: Record<PlainType, RegExp> = {
  ...{ void: /^v$/, bool: /^[BcC]$/, f32: /^f$/, f64: /^d$/, sel: /^:$/, cstring: /^\*$/ },
  ...{ i8: /^c$/i, u8: /^c$/i, i16: /^s$/i, u16: /^s$/i, i32: /^i$/i, u32: /^i$/i, i64: /^q$/i, u64: /^q$/i },
  ...{ id: /^(@(?!\?)|#|\^[{v])/, ptr: /^[*^[]/ },
  ...{ point: /^\{\w+Point=dd\}$/, size: /^\{\w+Size=dd\}$/, rect: /^\{\w+Rect=/, time: /^\{[^=]*=qiIq\}$/ },
};
const BLOCK = /^(@\?|\^\{)/;
const METHOD_DESCRIPTION_BYTES = 16;

/** The result's type and then each argument's, without qualifiers and frame offsets. */
function typesIn(encoding: string): string[] {
  const types: string[] = [];
  let [type, depth] = ["", 0];
  for (const [token] of encoding.matchAll(/@\?|@"[^"]*"|./g)) {
    if (depth === 0 && /^[\d+\-rnNoORV]$/.test(token)) continue;
    type += token;
    depth += Number("{([".includes(token)) - Number("})]".includes(token));
    if (depth > 0 || token === "^") continue;
    types.push(type);
    type = "";
  }
  return types;
}

export function encodingFits([args, result]: Signature, encoding: string): boolean {
  const ours: NativeType[] = [result, "id", "sel", ...args];
  const theirs = typesIn(encoding);
  const fits = (type: NativeType, at: number): boolean =>
    (typeof type === "string" ? ENCODINGS[type] : BLOCK).test(theirs[at] as string);
  return ours.length === theirs.length && ours.every(fits);
}

function protocolEncodings(name: string): Map<string, string> {
  const encodings = new Map<string, string>();
  const protocol = ObjC.objc_getProtocol(name);
  for (const required of protocol === 0n ? [] : [true, false]) {
    const count = new Uint32Array(1);
    const list = ObjC.protocol_copyMethodDescriptionList(protocol, required, true, count);
    for (let at = 0; at < (count[0] as number); at++) {
      const field = (offset: number): bigint => readAddress(list, at * METHOD_DESCRIPTION_BYTES + offset);
      encodings.set(ObjC.sel_getName(field(0)), new CString(Number(field(8)) as Pointer).toString());
    }
  }
  return encodings;
}

/** A class cluster such as NSAttributedString leaves its initialisers to the class of what `alloc` returns. */
function allocatedClass(native: NativeRuntime, kind: Id): Id {
  const send = (name: string, receiver: Id): Id =>
    native.send({ framework: "Foundation", owner: "NSObject", name, signature: [[], "id"] }, receiver, []) as Id;
  return send("-class", send("+alloc", kind));
}

export interface Verification {
  agreeing: number;
  /** Methods of ours whose protocol the system does not describe: it lists only those that some library uses. */
  undescribed: number;
  problems: string[];
}

/** `native` must be the runtime in use. Throws if the framework itself is missing. */
export function verifyTable(native: NativeRuntime, framework: string, table: Table): Verification {
  const found: Verification = { agreeing: 0, undescribed: 0, problems: [] };
  const note = (problem: string | false): void => {
    if (problem) found.problems.push(problem);
    else found.agreeing++;
  };
  const compare = (what: string, signature: Signature, encoding: string): void =>
    note(!encodingFits(signature, encoding) && `${what} is ${encoding}, not ${JSON.stringify(signature)}`);

  native.libraries.load(framework);
  for (const name of [...Object.keys(table.functions ?? {}), ...(table.constants ?? []), ...(table.addresses ?? [])]) {
    try {
      native.libraries.symbol(framework, name);
      note(false);
    } catch {
      note(`${name} is missing`);
    }
  }
  for (const [owner, methods] of Object.entries(table.classes ?? {})) {
    const kind = ObjC.objc_getClass(owner);
    note(kind === NIL && `class ${owner} is missing`);
    for (const [entry, signature] of kind === NIL ? [] : Object.entries(methods)) {
      const find = entry.startsWith("+") ? ObjC.class_getClassMethod : ObjC.class_getInstanceMethod;
      const method =
        find(kind, entry.slice(1)) ||
        (entry.startsWith("-init") ? find(allocatedClass(native, kind), entry.slice(1)) : 0n);
      if (method === 0n) note(`${owner} ${entry} is missing`);
      else compare(`${owner} ${entry}`, signature, ObjC.method_getTypeEncoding(method));
    }
  }
  for (const [owner, methods] of Object.entries(table.protocols ?? {})) {
    const encodings = protocolEncodings(owner);
    for (const [entry, signature] of Object.entries(methods)) {
      const encoding = encodings.get(entry.slice(1));
      if (encoding) compare(`${owner} ${entry}`, signature, encoding);
      else found.undescribed++;
    }
  }
  return found;
}
