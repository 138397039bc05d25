import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Failure } from "../base/failure.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where one instance keeps its files. */
export interface Profile {
  /** "default" when unnamed. */
  readonly name: string;
  readonly home: string;
  /** Ignores the state overrides, so that every client finds the app's own sockets here. */
  readonly profileDir: string;
  readonly stateDir: string;
  readonly configPath: string;
  /** Our own files. Upstream's have closed schemas and other writers. */
  readonly hostDir: string;
}

const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/;
/** These would collide with upstream's launchd labels. */
const RESERVED_NAMES = ["gateway", "mac", "node"];

export function resolveProfile(flag: string | undefined, env: Environment): Profile {
  const name = profileName(flag ?? env.OPENCLAW_PROFILE ?? "");
  const home = env.HOME || homedir();
  const override = (variable: string): string | undefined => {
    const value = env[variable]?.trim();
    return value ? resolve(expandHome(value, home)) : undefined;
  };
  const profileDir = join(home, name === "default" ? ".openclaw" : `.openclaw-${name}`);
  const stateDir = override("OPENCLAW_STATE_DIR") ?? profileDir;
  const configPath = override("OPENCLAW_CONFIG_PATH") ?? join(stateDir, "openclaw.json");
  return { name, home, profileDir, stateDir, configPath, hostDir: join(stateDir, "host") };
}

function profileName(text: string): string {
  const name = text.trim();
  if (name === "" || name.toLowerCase() === "default") return "default";
  if (PROFILE_NAME.test(name) && !RESERVED_NAMES.includes(name)) return name;
  throw new Failure(
    "invalid_profile",
    `"${name}" is not a profile name. Use up to 64 lower-case letters, digits, "-" or "_", and not ${RESERVED_NAMES.join(", ")}.`,
  );
}

export function expandHome(path: string, home: string): string {
  return path === "~" || path.startsWith("~/") ? home + path.slice(1) : path;
}
