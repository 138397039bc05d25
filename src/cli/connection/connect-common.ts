// What `connect`, `wizard` and `configure-remote` share. None of them uses the app.

import { escapeForDisplay } from "../../base/display.ts";
import { operatorTarget, type Target } from "../../gateway/operator-target.ts";
import type { Mode } from "../../gateway/resolver.ts";
import { cleanSecret, type SharedSecret } from "../../state/config/gateway-secret.ts";
import { usageError } from "../grammar/arguments.ts";
import type { Context, Flags } from "../grammar/command.ts";
import { readSecrets, SECRET_FLAGS } from "../grammar/secret-flags.ts";

export const STANDALONE = { lenient: true, ownerOnly: true, exitCodeOf: (): number => 1 } as const;

export const CREDENTIAL_FLAGS = {
  ...SECRET_FLAGS,
  token: { type: "string", description: "The token itself, which every process can then see" },
  password: { type: "string", description: "The password itself, which every process can then see" },
} as const satisfies Flags;

/** A blank `--token` or `--password` gives an empty text. */
export function givenSecrets({ args, profile }: Context<typeof CREDENTIAL_FLAGS>): SharedSecret {
  const secrets = readSecrets(args, profile.home);
  for (const kind of ["token", "password"] as const) {
    if (args[kind] === undefined) continue;
    if (secrets[kind]) throw usageError(`--${kind} cannot go together with --${kind}-file or --${kind}-stdin.`);
    secrets[kind] = cleanSecret(`--${kind}`, args[kind]) ?? "";
  }
  return secrets;
}

export function printLabelled(title: string, values: Record<string, string | number | undefined>): void {
  console.log(title);
  for (const [label, value] of Object.entries(values))
    if (value !== undefined) console.log(`${label}: ${escapeForDisplay(String(value))}`);
}

export const TARGET_FLAGS = {
  url: { type: "string", description: "The Gateway's address, instead of the configured one" },
  ...CREDENTIAL_FLAGS,
} as const satisfies Flags;

export const OPERATOR_SCOPES = ["admin", "read", "write", "approvals", "questions", "pairing"].map(
  (name) => `operator.${name}`,
);

export function parseMode(text: string | undefined): Mode | undefined {
  const mode = text?.trim().toLowerCase();
  if (mode === undefined || mode === "local" || mode === "remote") return mode;
  throw usageError("--mode takes local or remote.");
}

export function findTarget(context: Context<typeof TARGET_FLAGS>, mode?: Mode): Target {
  return operatorTarget(context, { mode, url: context.args.url, secret: () => givenSecrets(context) });
}
