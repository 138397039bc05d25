import { Failure } from "../../base/failure.ts";
import { type Environment, expandHome, type Profile, placeVariables } from "../../state/profile.ts";
import type { Settings } from "../../state/settings.ts";

/** How to call the `openclaw` program for this profile. */
export interface GatewayProgram {
  profile: Profile;
  env: Environment;
  command: Settings["gateway.command"];
  searchPath: string[];
}

/** One platform's way to run a Gateway. */
export interface Runner {
  /** Whether the Gateway is one that the app started. */
  readonly owned: boolean;
  /** Resolves once it is launched. `ended` aborts, with the cause, if it is known to have ended. */
  start(port: number): Promise<{ ended?: AbortSignal }>;
  /** Called when the app quits. */
  leave(): Promise<void>;
  /** No local Gateway is wanted any more. */
  remove(): Promise<void>;
}

export function gatewayCall(
  { profile, env, command, searchPath }: GatewayProgram,
  args: string[],
): { argv: string[]; env: Environment; cwd: string } {
  const { home, name, stateDir, profileDir } = profile;
  const [program = "", ...leading] = [command].flat();
  const PATH = [env.PATH, ...searchPath.map((path) => expandHome(path, home))].filter(Boolean).join(":");
  const found = Bun.which(expandHome(program, home), { PATH, cwd: home });
  if (!found) {
    throw new Failure(
      "gateway_not_installed",
      `Cannot start the local Gateway: there is no program "${program}". Install OpenClaw, or run "openclaw-mac settings set gateway.command PATH".`,
    );
  }
  // Resolved, since the user's may be relative to another directory.
  const moved = {
    ...placeVariables(profile, env),
    OPENCLAW_STATE_DIR: stateDir === profileDir ? undefined : stateDir,
  };
  return {
    argv: [found, ...leading, ...(name === "default" ? [] : ["--profile", name]), "gateway", ...args],
    env: { ...env, ...moved, PATH, OPENCLAW_PROFILE: name === "default" ? undefined : name },
    cwd: home,
  };
}
