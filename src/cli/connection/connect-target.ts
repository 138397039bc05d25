import { Failure } from "../../base/failure.ts";
import { operatorTarget, type Target } from "../../gateway/operator-target.ts";
import type { Mode } from "../../gateway/resolver.ts";
import type { Context, Flags } from "../grammar/command.ts";
import { CREDENTIAL_FLAGS, givenSecrets } from "./connect-common.ts";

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
  throw new Failure("usage", "--mode takes local or remote.");
}

export function findTarget(context: Context<typeof TARGET_FLAGS>, mode?: Mode): Target {
  return operatorTarget(context, { mode, url: context.args.url, secret: () => givenSecrets(context) });
}
