import { join } from "node:path";
import { writePrivateFile } from "../src/state/files/text.ts";
import type { Profile } from "../src/state/profile.ts";

/** A tenth name `id` and a tenth have a glob for a name. None matches `id -u`. */
export function writeRules(profile: Profile, count: number): void {
  const rules = Array.from({ length: count }, (_, n) => {
    const program = { 0: "id", 1: `tool${n}-*` }[n % 10] ?? `tool${n}`;
    return { decision: n % 3 ? "deny" : "ask", argv: [program, `verb${n}*`] };
  });
  writePrivateFile(join(profile.hostDir, "rules.json5"), JSON.stringify({ rules }));
}
