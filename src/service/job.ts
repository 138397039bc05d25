import { existsSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { ourBundle } from "../api/app-bundle.ts";
import { Failure } from "../base/failure.ts";
import { realPath } from "../ffi/real-path.ts";
import { type Environment, type Profile, placeVariables } from "../state/profile.ts";
import type { Job, ServiceKind } from "./manager.ts";

function programOf(kind: ServiceKind): string {
  const own = realPath(process.execPath);
  const appFolder = (): string =>
    process.platform === "darwin" ? join(ourBundle(own), "Contents/MacOS") : dirname(own);
  const program = kind === "node" ? own : join(appFolder(), "OpenClaw");
  if (!existsSync(program))
    throw new Failure("no_app", `There is no ${program} to run. Install the app there, and try again.`);
  if (program.includes("/AppTranslocation/"))
    throw new Failure("no_app", "macOS runs this copy from a temporary place. Move it to /Applications first.");
  // Homebrew deletes a version's folder when it upgrades, and points this link at the next.
  const linked = program.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/");
  return existsSync(linked) ? linked : program;
}

/** Of the environment, only what is known to hold no secret is carried over. */
export function jobOf(kind: ServiceKind, flags: readonly string[], profile: Profile, env: Environment): Job {
  const variables = {
    HOME: profile.home,
    PATH: env.PATH?.split(":").filter(isAbsolute).join(":"),
    ...placeVariables(profile, env),
    OPENCLAW_GATEWAY_PORT: env.OPENCLAW_GATEWAY_PORT,
    OPENCLAW_ALLOW_INSECURE_PRIVATE_WS: env.OPENCLAW_ALLOW_INSECURE_PRIVATE_WS,
    XDG_CONFIG_HOME: env.XDG_CONFIG_HOME,
  };
  const command = kind === "app" ? ["daemon", "--background-only"] : ["node", "run", "--service"];
  return {
    kind,
    argv: [programOf(kind), ...command, `--profile=${profile.name}`, ...flags],
    env: Object.fromEntries(Object.entries(variables).filter((entry): entry is [string, string] => !!entry[1])),
  };
}
