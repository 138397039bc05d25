import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { Failure } from "../base/failure.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** Where one instance keeps its files. */
export interface Profile {
  /** "default" when unnamed. */
  readonly name: string;
  readonly home: string;
  /** `OPENCLAW_HOME`, or else `home`. It holds the state directory, and is what `~` means in upstream's files. */
  readonly openclawHome: string;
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

/** What OpenClaw was called before. Upstream still uses these where only they exist. */
const OLD_DIRECTORY = ".clawdbot";
const CONFIG_NAMES = ["openclaw.json", "clawdbot.json"];

export function resolveProfile(flag: string | undefined, env: Environment): Profile {
  const name = profileName(flag ?? env.OPENCLAW_PROFILE ?? "");
  const home = resolve(homeIn(env.HOME) ?? homedir());
  const openclawHome = resolve(expandHome(homeIn(env.OPENCLAW_HOME) ?? home, home));
  const override = (variable: string): string | undefined => {
    const value = env[variable]?.trim();
    return value ? resolve(expandHome(value, openclawHome)) : undefined;
  };
  let [movedState, movedConfig] = [override("OPENCLAW_STATE_DIR"), override("OPENCLAW_CONFIG_PATH")];
  // Variables that only spell out the inherited profile's own places do not follow --profile to another.
  const inherited = ownDirectory(openclawHome, env.OPENCLAW_PROFILE?.trim() || "default");
  if (inherited !== ownDirectory(openclawHome, name)) {
    if (movedState === inherited) movedState = undefined;
    if (!movedState && movedConfig === join(inherited, "openclaw.json")) movedConfig = undefined;
  }

  const directoriesIn = (parent: string): string[] => [
    ownDirectory(parent, name),
    ...(name === "default" ? [join(parent, OLD_DIRECTORY)] : []),
  ];
  const directories = movedState ? [movedState] : directoriesIn(openclawHome);
  const stateDir = firstExisting(directories);
  const configs = [stateDir, ...directories].flatMap((dir) => CONFIG_NAMES.map((file) => join(dir, file)));
  const configPath = movedConfig ?? (name === "default" ? firstExisting(configs) : join(stateDir, "openclaw.json"));
  const profileDir = firstExisting(directoriesIn(home));
  return { name, home, openclawHome, profileDir, stateDir, configPath, hostDir: join(stateDir, "host") };
}

/** The variables that lead a process in another directory to the same files. */
export function placeVariables(profile: Profile, env: Environment): Environment {
  return {
    OPENCLAW_HOME: homeIn(env.OPENCLAW_HOME) && profile.openclawHome,
    OPENCLAW_STATE_DIR: env.OPENCLAW_STATE_DIR?.trim() && profile.stateDir,
    OPENCLAW_CONFIG_PATH: env.OPENCLAW_CONFIG_PATH?.trim() && profile.configPath,
  };
}

/** Upstream ignores the two words that a careless script leaves in a variable. */
function homeIn(variable: string | undefined): string | undefined {
  const value = variable?.trim();
  return value && value !== "undefined" && value !== "null" ? value : undefined;
}

function ownDirectory(home: string, name: string): string {
  return join(home, name.toLowerCase() === "default" ? ".openclaw" : `.openclaw-${name}`);
}

/** The first of all, if none exists. */
function firstExisting(paths: readonly string[]): string {
  return paths.find(existsSync) ?? (paths[0] as string);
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
