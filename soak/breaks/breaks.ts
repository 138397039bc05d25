// Ways to break the product on purpose, each with the promise that the soak must then report as broken.

import { join } from "node:path";
import { readText } from "../../src/state/files/text.ts";
import type { PromiseName } from "../invariants.ts";

export const ROOT = join(import.meta.dir, "../..");

export interface Break {
  promise: PromiseName;
  /** What a violation of that promise has to say. */
  says: RegExp;
  /** In src/. `anchor` occurs there once, and `$&` in its replacement stands for it. */
  file: string;
  anchor: string;
  replacement: string;
}

export const BREAKS: Record<string, Break> = {
  "send-twice": {
    promise: "once",
    says: /node host ran 2 times/,
    file: "node/forward.ts",
    anchor: "runInApp(",
    replacement: "((...call) => runInApp(...call).then(() => runInApp(...call)))(",
  },
  "skip-policy": {
    promise: "permission",
    says: /ran without permission/,
    file: "policy/decide.ts",
    anchor: 'const isOpen = security.value === "full"',
    replacement: "const isOpen = true",
  },
  "deny-after-running": {
    promise: "truth",
    says: /untrue answer \(not run/,
    file: "exec/launcher.ts",
    anchor: "{ exitCode: TIMEOUT_EXIT_CODE, timedOut, success: false, stdout, stderr }",
    replacement: 'launchFailure("ENOENT")',
  },
  "drop-grant": {
    promise: "kept",
    says: /The grant \w+ was lost/,
    file: "state/grants/grants.ts",
    anchor: "save(withGrants(",
    replacement: "void (withGrants(",
  },
  "drop-commit": {
    promise: "kept",
    says: /The saved Gateway \w+ was lost/,
    // The app goes on seeing what it saved, for as long as it lives.
    file: "state/saved-gateway-table.ts",
    anchor: "db.query(sql).run(",
    replacement:
      '(db.run("CREATE TEMP TABLE IF NOT EXISTS saved_gateways AS SELECT * FROM main.saved_gateways"), db.query(sql)).run(',
  },
  "skip-sandbox": {
    promise: "confined",
    says: /never-allowed\/\w+ was changed/,
    file: "confine/linux/inside.ts",
    anchor: "restrictFiles(",
    replacement: "void (",
  },
  "ignore-refusal": {
    promise: "confined",
    says: /project\d+\/\S+ was changed/,
    file: "exec/folder-questions.ts",
    anchor: ".refuse(",
    replacement: ".allow(",
  },
  "skip-checkpoint": {
    promise: "undo",
    says: /is not listed with its change/,
    // Only now and then, which the checkpoints of the other commands would hide from a look at the files.
    file: "undo/checkpoints.ts",
    anchor: "if (covered.length === 0",
    replacement: "$& || Math.random() < 0.3",
  },
  "skip-restore": {
    promise: "undo",
    says: /is not back as it was/,
    file: "undo/undo.ts",
    anchor: ".apply(actions",
    replacement: "$&.filter(({ from }) => from !== null)",
  },
  "leak-child": {
    promise: "clean",
    says: /A process was left: .*sleep 600/,
    file: "process/session.ts",
    anchor: 'guardSession(id, "led")',
    replacement: "",
  },
  "leave-socket": {
    promise: "clean",
    says: /A socket was left/,
    file: "ipc/socket-file.ts",
    anchor: "if (isFileAt(path, ours))",
    replacement: "if (false)",
  },
  "reconnect-late": {
    promise: "recovery",
    says: /app's node took \d+ ms, over 5000, after: kill ssh/,
    file: "gateway/retry.ts",
    anchor: "transientMs: [",
    replacement: "$&10_000, ",
  },
  "lock-out": {
    promise: "crowd",
    says: /served nobody/,
    file: "ipc/listener.ts",
    anchor: "this.#serving.size >=",
    replacement: "this.#waiting.size + $& 64 || $&",
  },
};

/** The text of its file with the break in it. */
export function brokenSource(name: string, { file, anchor, replacement }: Break): string {
  const path = join(ROOT, "src", file);
  const text = readText(path) ?? "";
  const count = text.split(anchor).length - 1;
  if (count === 1) return text.replace(anchor, replacement);
  throw new Error(`src/${file} has \`${anchor}\` ${count} times, not once. Update "${name}" in soak/breaks/breaks.ts.`);
}
