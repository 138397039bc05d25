import type { ControlRequest } from "../../api/control-wire.ts";
import { LEVEL_NAMES } from "../../diagnose/policy-level.ts";
import { PRIMARY_FLAGS, primaryRequest } from "../connection/primary.ts";
import { usageError } from "../grammar/arguments.ts";
import { type Context, type Flags, option, toggle } from "../grammar/command.ts";
import { readSecrets } from "../grammar/secret-flags.ts";

export const SETUP_FLAGS = {
  yes: toggle("Ask nothing, and consent to pointing the Gateway's agent at this computer"),
  ...PRIMARY_FLAGS,
  "pair-file": option("path", "Read a setup code or join URL from this file, in the place of an address and a secret"),
  "pair-stdin": toggle("Read the setup code from stdin"),
  policy: { type: "enum", options: LEVEL_NAMES, description: "What may run (as it is now; at first, full)" },
  folder: { ...option("dir", "A folder that the agent may change. Give it once for each"), repeatable: true },
  service: { ...toggle("Start the app at every login"), negativeDescription: "Install no service" },
  "gateway-config": {
    ...toggle("Change the Gateway's config where needed"),
    negativeDescription: "Only print the commands that would change the Gateway's config",
  },
  timeout: option("ms", "How long to wait for the Gateway and its approval (ten minutes)"),
} as const satisfies Flags;

export type SetupContext = Context<typeof SETUP_FLAGS>;

/** The Gateway that the flags name, if they name one. */
export function gatewayOfFlags(context: SetupContext): ControlRequest | undefined {
  const { args, profile } = context;
  const names = Object.keys(PRIMARY_FLAGS) as (keyof typeof PRIMARY_FLAGS)[];
  const given = names.find((name) => (args[name] ?? false) !== false);
  const { "pair-file": file, "pair-stdin": stdin } = args;
  if (file === undefined && !stdin) return given && primaryRequest(context);
  if (given) throw usageError(`A setup code brings its own address and credential, so it takes no --${given}.`);
  if (file !== undefined && stdin) throw usageError("--pair-file and --pair-stdin cannot go together.");
  return { setupCode: readSecrets({ ...args, "token-file": file, "token-stdin": stdin }, profile.home).token };
}
