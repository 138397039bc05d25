import { FRAMEWORKS } from "../../ffi/frameworks/all.ts";
import { NativeRuntime } from "../../ffi/objc/native.ts";
import { useRuntime } from "../../ffi/objc/runtime.ts";
import type { Table } from "../../ffi/objc/table.ts";
import { verifyTable } from "../../ffi/objc/verify.ts";
import { KERNEL_CHECKS } from "./kernel.ts";
import { type Check, ensure, skip } from "./outcome.ts";
import { SANDBOX_CHECKS } from "./sandbox.ts";

export function checkTable(native: NativeRuntime, framework: string, table: Table): string {
  useRuntime(native);
  const { agreeing, undescribed, problems } = verifyTable(native, framework, table);
  ensure(problems.length === 0, problems.join("\n"));
  return `${agreeing} entries agree${undescribed > 0 ? `; ${undescribed} delegate methods are not described` : ""}`;
}

const NATIVE_CHECKS: Record<string, Check> =
  process.platform === "darwin"
    ? Object.fromEntries(
        FRAMEWORKS.map(({ framework, table }) => [
          `native.${framework}`,
          () => checkTable(new NativeRuntime(), framework, table),
        ]),
      )
    : { native: () => skip("Apple's frameworks are only on macOS.") };

/** Those that need neither the app nor a permission. */
export const CHECKS = new Map(Object.entries({ ...NATIVE_CHECKS, ...KERNEL_CHECKS, ...SANDBOX_CHECKS }));
