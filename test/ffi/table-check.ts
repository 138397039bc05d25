import type { Table } from "../../src/ffi/objc/table.ts";
import type { NativeType, Signature } from "../../src/ffi/objc/types.ts";
import { methodOf, type SdkSignature, type SdkType, sdk } from "./sdk.ts";

const STRUCTS = { point: "CGPoint", size: "CGSize", rect: "CGRect", time: "CMTime" };

/** Structs of integers, which are passed by value in this many registers. */
const IN_REGISTERS = { CFUUIDBytes: 2, EventHotKeyID: 1 };

function fits(ours: NativeType, theirs: SdkType): boolean {
  if (typeof ours !== "string") return theirs.kind === "block" && signatureFits([ours.block, "void"], theirs.signature);
  if (ours in STRUCTS) return theirs.kind === "struct" && theirs.name === STRUCTS[ours];
  // The SDK's description records every enum as i64, whatever its width, and some booleans as u8.
  if (theirs.kind === "i64") return ["i64", "u64", "i32", "u32"].includes(ours);
  if (ours === "bool") return ["bool", "u8"].includes(theirs.kind);
  // A Core Foundation object may be recorded as a pointer to an opaque struct, or to nothing.
  if (ours === "id" && theirs.kind === "ptr") return ["struct", "void", undefined].includes(theirs.pointee?.kind);
  if (ours === "ptr") return ["ptr", "cstring", "function", "array", "sel"].includes(theirs.kind);
  return ours === theirs.kind;
}

function signatureFits([args, result]: Signature, theirs: SdkSignature): boolean {
  const passed = theirs.args.flatMap((type) =>
    type.kind === "struct" && type.name in IN_REGISTERS ? Array(IN_REGISTERS[type.name]).fill({ kind: "u64" }) : [type],
  );
  const sameCount = !theirs.variadic && args.length === passed.length;
  return sameCount && fits(result, theirs.result) && args.every((type, at) => fits(type, passed[at]));
}

function signatureProblem(ours: Signature, theirs: SdkSignature | undefined): string | undefined {
  if (!theirs) return "is not in the SDK";
  const describe = ({ kind, name, signature }: SdkType) =>
    kind === "block" ? `block(${signature.args.map(describe)})` : (name ?? kind);
  if (!signatureFits(ours, theirs))
    return `is (${theirs.args.map(describe)}${theirs.variadic ? ",..." : ""}) -> ${describe(theirs.result)}`;
}

function valueProblem(ours, theirs): string | undefined {
  if (theirs === undefined) return "is not in the SDK";
  const same = typeof theirs === "bigint" ? BigInt.asIntN(64, BigInt(ours)) === theirs : ours === theirs;
  if (!same) return `is ${theirs}`;
}

/** Each way in which a table departs from Apple's SDK. */
export function problemsOf(table: Table): string[] {
  const problems: string[] = [];
  const note = (what: string, problem: string | false | undefined) => problem && problems.push(`${what} ${problem}`);
  const nested = (section) =>
    Object.entries(section ?? {}).flatMap(([owner, entries]) =>
      Object.entries(entries).map((entry) => [owner, ...entry]),
    );

  for (const kind of ["classes", "protocols"]) {
    for (const owner of Object.keys(table[kind] ?? {})) note(owner, !sdk[kind].has(owner) && "is not in the SDK");
    for (const [owner, selector, signature] of nested(table[kind]))
      note(`${owner} ${selector}`, signatureProblem(signature, methodOf(sdk[kind].get(owner), selector)));
  }
  for (const [name, signature] of Object.entries(table.functions ?? {}))
    if (!table.unpublished?.includes(name))
      note(name, signatureProblem(signature, sdk.functions.get(name)?.signature()));
  for (const name of table.constants ?? []) {
    const type = sdk.constants.get(name)?.type;
    note(name, !(type && fits("id", type)) && "is not an object constant in the SDK");
  }
  for (const name of table.addresses ?? [])
    note(name, sdk.constants.get(name)?.type?.kind !== "struct" && "is not a global struct in the SDK");
  for (const [name, value] of Object.entries(table.numbers ?? {}))
    note(name, valueProblem(value, sdk.constants.get(name)?.value));
  for (const [owner, name, value] of nested(table.enums))
    note(`${owner}.${name}`, valueProblem(value, sdk.enums.get(owner)?.cases.get(name)));
  for (const [owner, { size, offsets }] of Object.entries(table.structs ?? {})) {
    const struct = sdk.structs.get(owner);
    note(`The size of ${owner}`, valueProblem(size, struct?.size));
    for (const [name, offset] of Object.entries(offsets))
      note(`${owner}.${name}`, valueProblem(offset, struct?.fields.get(name)?.offset));
  }
  for (const [owner, name, [offset, [args, result]]] of nested(table.interfaces)) {
    const field = sdk.structs.get(owner)?.fields.get(name);
    note(
      `${owner}.${name}`,
      valueProblem(offset, field?.offset) ?? signatureProblem([["ptr", ...args], result], field.type.signature),
    );
  }
  return problems;
}
