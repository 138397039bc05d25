import { describe } from "bun:test";
import { belongsHere, installAdvice, missingPackages, type Program } from "./harness/debian-packages.ts";

/**
 * A `describe` that is skipped, with the command to install them, when one of these programs is missing.
 * Elsewhere than on Linux, one that needs a program of Linux is not registered.
 */
export function describeWith(programs: Program[], name: string, body: () => void): void {
  if (!programs.every(belongsHere)) return;
  const missing = missingPackages(programs);
  const reason = missing.length > 0 ? ` (needs: ${installAdvice(missing)})` : "";
  describe.skipIf(missing.length > 0)(name + reason, body);
}
