// What `connect`, `wizard` and `configure-remote` share. None of them uses the app.
import { escapeForDisplay } from "../../base/display.ts";
import { cleanSecret } from "../../state/config/gateway-secret.ts";
import { usageError } from "../grammar/arguments.ts";
import type { Context, Flags } from "../grammar/command.ts";
import { readSecrets, SECRET_FLAGS, type Secrets } from "../grammar/secret-flags.ts";

export const STANDALONE = { lenient: true, ownerOnly: true, exitCodeOf: (): number => 1 } as const;

export const CREDENTIAL_FLAGS = {
  ...SECRET_FLAGS,
  token: { type: "string", description: "The token itself, which every process can then see" },
  password: { type: "string", description: "The password itself, which every process can then see" },
} as const satisfies Flags;

/** A blank `--token` or `--password` gives an empty text. */
export function givenSecrets({ args, profile }: Context<typeof CREDENTIAL_FLAGS>): Secrets {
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
