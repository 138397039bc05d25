import { describe } from "bun:test";
import { installCommand, missingPackages, type Program } from "./harness/debian-packages.ts";

/** A `describe` that is skipped, with the command to install them, when one of these programs is missing. */
export function describeWith(programs: Program[], name: string, body: () => void): void {
  const missing = missingPackages(programs);
  const reason = missing.length > 0 ? ` (needs: sudo ${installCommand(missing).join(" ")})` : "";
  describe.skipIf(missing.length > 0)(name + reason, body);
}
