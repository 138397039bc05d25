// Reads the description of Apple's SDK that @nativescript/macos-node-api embeds in its library.
import { readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE = join(import.meta.dir, "../../node_modules/@nativescript/macos-node-api");
const SECTIONS = ["constants", "enums", "signatures", "functions", "protocols", "classes", "structs", "unions"];
const STRINGS_AT = 38;
const MORE = 0x80000000;
const NONE = 0x7fffffff;
const SCALARS = "i8 i32 i16 i64 i64 u8 u32 u16 u64 u64 f32 f64 u8 void cstring id id id id id id id sel".split(" ");

/** `kind` is one of our own type names, or "struct", "array", "function" or "block". */
export interface SdkType {
  kind: string;
  name?: string;
  pointee?: SdkType;
  signature?: SdkSignature;
}

export interface SdkSignature {
  result: SdkType;
  args: SdkType[];
  variadic: boolean;
}

const [library] = new Bun.Glob("**/Versions/0.1.0/NativeScript").scanSync({ cwd: PACKAGE, absolute: true });
const file = readFileSync(library);
const bytes = file.subarray(file.indexOf("NSMD\x01\0"));
const start = Object.fromEntries(SECTIONS.map((name, at) => [name, bytes.readUInt32LE(6 + 4 * at)]));

class Cursor {
  /** Whether the last reference said that more follow. */
  more = false;

  constructor(public at: number) {}

  take(size: number): number {
    this.at += size;
    return this.at - size;
  }

  byte = () => bytes[this.take(1)];
  short = () => bytes.readUInt16LE(this.take(2));

  reference(): number {
    const value = bytes.readUInt32LE(this.take(4));
    this.more = value >= MORE;
    return value & NONE;
  }

  name(): string {
    const from = STRINGS_AT + this.reference();
    return bytes.toString("utf8", from, bytes.indexOf(0, from));
  }

  chain(): number[] {
    const references = [];
    do references.push(this.reference());
    while (this.more);
    return references;
  }

  /** Read only when it is asked for. */
  signature(): () => SdkSignature {
    const cursor = start.signatures + this.reference();
    return () => new Cursor(cursor).types();
  }

  types(): SdkSignature {
    const types = [];
    let variadic = false;
    for (let more = true; more; ) {
      more = bytes[this.at] >= 128;
      variadic ||= (bytes[this.at] & 64) !== 0;
      types.push(this.type());
    }
    return { result: types[0], args: types.slice(1), variadic };
  }

  type(): SdkType {
    const code = this.byte() & 63;
    if (code === 17) this.reference();
    if (code === 16 || (code === 17 && this.more)) this.chain();
    if (code === 23) return this.short() >= 0 && { kind: "array", pointee: this.type() };
    if (code === 24) {
      const reference = this.reference();
      return {
        kind: "struct",
        name: reference === NONE || this.more ? "" : new Cursor(start.structs + reference).name(),
      };
    }
    if (code === 25) return { kind: "ptr", pointee: this.type() };
    if (code === 27 || code === 29) {
      const read = this.signature();
      return Object.defineProperty({ kind: code === 27 ? "function" : "block" }, "signature", { get: read });
    }
    return { kind: { 26: "ptr", 28: "bool" }[code] ?? SCALARS[code] ?? `kind ${code}` };
  }

  members(): Map<string, () => SdkSignature> {
    const members = new Map();
    for (let flags = 128; flags & 128; ) {
      flags = this.byte();
      if (flags === 0) break;
      const prefix = flags & 8 ? "+" : "-";
      if (flags & 1) this.name();
      for (let count = flags & 1 && !(flags & 2) ? 2 : 1; count > 0; count--)
        members.set(prefix + this.name(), this.signature());
    }
    return members;
  }
}

function section(name: string, read: (cursor: Cursor) => object) {
  const end = start[SECTIONS[SECTIONS.indexOf(name) + 1]];
  const entries = [];
  for (const cursor = new Cursor(start[name]); cursor.at < end; )
    entries.push({ reference: cursor.at - start[name], name: cursor.name(), ...read(cursor) });
  return entries;
}

const byName = (entries) => new Map(entries.map((entry) => [entry.name, entry]));
const byReference = (entries) => new Map(entries.map((entry) => [entry.reference, entry]));

const protocolList = section("protocols", (cursor) => ({
  adopts: cursor.more ? cursor.chain() : [],
  members: cursor.members(),
}));
const classList = section("classes", (cursor) => {
  const adoptsAny = cursor.more;
  cursor.name();
  const adopts = adoptsAny ? cursor.chain() : [];
  return { adopts, parent: cursor.reference(), members: cursor.more ? cursor.members() : new Map() };
});
const [protocolAt, classAt] = [byReference(protocolList), byReference(classList)];

export const sdk = {
  classes: byName(classList),
  protocols: byName(protocolList),
  functions: byName(section("functions", (cursor) => ({ signature: cursor.signature() }))),
  constants: byName(
    section("constants", (cursor) => {
      const form = cursor.byte();
      if (form === 0) return { type: cursor.type() };
      const at = cursor.take(form === 3 ? 4 : 8);
      return { value: form === 1 ? bytes.readBigInt64LE(at) : form === 2 ? bytes.readDoubleLE(at) : undefined };
    }),
  ),
  enums: byName(
    section("enums", (cursor) => {
      const cases = new Map();
      do cases.set(cursor.name(), bytes.readBigInt64LE(cursor.take(8)));
      while (cursor.more);
      return { cases };
    }),
  ),
  structs: byName(
    section("structs", (cursor) => {
      const size = cursor.short();
      const fields = new Map();
      const opaque = bytes.readUInt32LE(cursor.at) === NONE;
      if (opaque) cursor.reference();
      for (let more = !opaque; more; ) {
        const name = cursor.name();
        more = cursor.more;
        fields.set(name, { offset: cursor.short(), type: cursor.type() });
      }
      return { size, fields };
    }),
  ),
};

/** A method of a class or protocol, its own or inherited. */
export function methodOf(owner, selector: string): SdkSignature | undefined {
  if (!owner) return undefined;
  const ancestors = [...owner.adopts.map((reference) => protocolAt.get(reference)), classAt.get(owner.parent)];
  return (
    owner.members.get(selector)?.() ??
    ancestors
      .values()
      .map((ancestor) => methodOf(ancestor, selector))
      .find(Boolean)
  );
}
