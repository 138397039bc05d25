import { dlopen, type Pointer, read } from "bun:ffi";
import { Failure } from "../../base/failure.ts";
import { LIBRARY } from "../libc.ts";

const RTLD_NOW = 2;

const loader = dlopen(LIBRARY, {
  dlopen: { args: ["ptr", "i32"], returns: "u64" },
  dlsym: { args: ["u64", "ptr"], returns: "u64" },
}).symbols;

export function applePath(framework: string): string {
  if (framework === "objc") return "/usr/lib/libobjc.A.dylib";
  return framework === "System" ? LIBRARY : `/System/Library/Frameworks/${framework}.framework/${framework}`;
}

export function missingNative(what: string): Failure {
  return new Failure(
    "native_missing",
    `This system has no ${what}. Run "openclaw-mac selftest" and report what it prints.`,
  );
}

export function readAddress(address: bigint, offset = 0): bigint {
  return read.u64(Number(address) as Pointer, offset);
}

/** Loads each framework at its first use. */
export class Libraries {
  private readonly handles = new Map<string, bigint>();

  constructor(private readonly pathOf: (framework: string) => string) {}

  load(framework: string): bigint {
    const handle = this.handles.get(framework) ?? loader.dlopen(Buffer.from(`${this.pathOf(framework)}\0`), RTLD_NOW);
    if (handle === 0n) throw missingNative(`framework ${framework}`);
    this.handles.set(framework, handle);
    return handle;
  }

  symbol(framework: string, name: string): bigint {
    const address = loader.dlsym(this.load(framework), Buffer.from(`${name}\0`));
    if (address === 0n) throw missingNative(`${name} in ${framework}`);
    return address;
  }
}
