import { NativeRuntime } from "../../src/ffi/objc/native.ts";
import type { Program } from "../support/harness/debian-packages.ts";

/** For `describeWith`. */
export const GNUSTEP_PROGRAMS: Program[] = [
  "/usr/lib/libgnustep-gui.so.0.29",
  "/usr/share/doc/gnustep-back0.29-cairo",
  "/usr/share/doc/gnustep-gui-runtime",
  "/usr/share/doc/libblocksruntime0",
  "gdnc",
];

const LIBRARIES = {
  objc: "libobjc.so.4",
  System: "libBlocksRuntime.so.0",
  Foundation: "libgnustep-base.so.1.28",
  AppKit: "libgnustep-gui.so.0.29",
};

/** The real bridge on GNUstep's libraries, which stand in for Apple's. An exception there ends the process, so use a child. */
export class GnustepRuntime extends NativeRuntime {
  constructor() {
    super((framework) => LIBRARIES[framework] ?? `no-${framework}-on-gnustep`);
  }

  protected override messenger(receiver: bigint, selector: string): bigint {
    return this.invoke(this.libraries.symbol("objc", "objc_msg_lookup"), ["id", "sel"], "ptr", [
      receiver,
      selector,
    ]) as bigint;
  }
}
