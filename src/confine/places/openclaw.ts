// Where OpenClaw keeps the secrets of each profile, and the workspace and skills of an agent.

import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod/mini";
import { isRecord } from "../../base/schema.ts";
import { configReader } from "../../state/config/reader.ts";
import { readText } from "../../state/files/text.ts";
import { type Environment, expandHome, type Profile } from "../../state/profile.ts";
import type { Survey } from "./survey.ts";

const STATE_NAME = /^\.(openclaw|clawdbot|moltbot)([-.].*)?$/;
const CONFIG_NAME = /^(openclaw|clawdbot)\.json$/;
/** Any of these may be a link that leads out of the state directory. */
const STATE_PARTS = [
  ...[".env", "state", "credentials", "identity", "devices", "agents", "exec-approvals.json", "host"],
  ...["secrets", "settings.json5", "rules.json5", "folders.json5"].map((name) => `host/${name}`),
];
/** Skills, and the programs that they and OpenClaw's installer bring. */
const SKILL_PARTS = ["skills", "plugin-skills", "tools", "bin", "lib"];
const SECRET_FILE_KEY =
  /(token|secret|password|key|serviceAccount|credentials?|identity)(File|Path)$|^sshIdentity$|^(agent|auth)Dir$/i;

type Config = Record<string, unknown>;

function recordAt(value: unknown, ...keys: string[]): Config {
  const found = keys.reduce((outer, key) => (isRecord(outer) ? outer[key] : undefined), value);
  return isRecord(found) ? found : {};
}

function textOf(value: unknown): string | undefined {
  return (typeof value === "string" && value.replaceAll("\0", "").trim()) || undefined;
}

function secretFilesIn(value: unknown): unknown[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    typeof inner === "string" && SECRET_FILE_KEY.test(key) ? [inner] : secretFilesIn(inner),
  );
}

/** As upstream spells an id in a path. */
export function agentKey(agentId: string | undefined): string {
  const key = (agentId ?? "").toLowerCase().replace(/[^a-z0-9_-]+/g, "-");
  return (
    key
      .slice(0, 256)
      .replace(/^-+|-+$/g, "")
      .slice(0, 64) || "main"
  );
}

/** One openclaw.json. While it is broken, what it said last stands, so that no profile can stop another's commands. */
class ConfigFile {
  /** Itself, its includes and its .env. */
  readonly files = new Set<string>();
  private readonly read: () => Config;
  private last: Config = {};

  constructor(profile: Profile, env: Environment) {
    this.read = configReader(profile, env, z.record(z.string(), z.unknown()), (path) => {
      this.files.add(path);
      return readText(path);
    });
  }

  current(): Config {
    try {
      this.last = this.read();
    } catch {
      // The profile's own commands report it.
    }
    return this.last;
  }
}

export class OpenClawPlaces {
  private readonly configs = new Map<string, ConfigFile>();
  private surveyed = new Map<ConfigFile, Config>();

  constructor(
    private readonly profile: Profile,
    private readonly env: Environment,
  ) {}

  /** Whether the config files are as `secrets` last found them. */
  isCurrent(): boolean {
    for (const [file, config] of this.surveyed) if (file.current() !== config) return false;
    return true;
  }

  /** The state directories, config files, includes and secret files of every profile. */
  secrets(survey: Survey): string[] {
    const { home, openclawHome, stateDir, profileDir, configPath } = this.profile;
    const [inheritedState, inheritedConfig] = [this.env.OPENCLAW_STATE_DIR, this.env.OPENCLAW_CONFIG_PATH];
    const directories = new Set([
      ...[stateDir, profileDir, ...this.paths([inheritedState])],
      ...[home, openclawHome].flatMap((parent) => [join(parent, ".openclaw"), ...survey.list(parent, STATE_NAME)]),
    ]);
    const configs = new Map([
      ...[...directories].flatMap((dir) => survey.list(dir, CONFIG_NAME).map((path) => [path, dir] as const)),
      ...[configPath, ...this.paths([inheritedConfig])].map((path) => [path, stateDir] as const),
    ]);
    this.surveyed = new Map();
    const ofConfigs = [...configs].flatMap(([path, dir]) => {
      const file = this.configAt(path, dir);
      const config = file.current();
      this.surveyed.set(file, config);
      const providers = Object.values(recordAt(config, "secrets", "providers")).map((each) => recordAt(each).path);
      const backups = survey.list(dirname(path), new RegExp(`^${RegExp.escape(basename(path))}\\.`));
      return [path, ...backups, ...file.files, ...this.paths([...providers, ...secretFilesIn(config)])];
    });
    // A service's definition may hold the Gateway's token.
    const services = [".config/systemd/user", "Library/LaunchAgents"].flatMap((folder) =>
      survey.list(join(home, folder), /^(ai\.)?openclaw/),
    );
    const parts = [...directories].flatMap((dir) => STATE_PARTS.map((part) => join(dir, part)));
    return [...directories, ...parts, ...ofConfigs, ...services];
  }

  agents(): string[] {
    return ["main", ...this.roster().keys()];
  }

  workspace(agent: string): string {
    const { stateDir, openclawHome, name } = this.profile;
    const roster = this.roster();
    const [own] = this.paths([roster.get(agent)?.workspace]);
    if (own) return own;
    const [shared] = this.paths([recordAt(this.own(), "agents", "defaults").workspace]);
    const marked = [...roster.keys()].filter((id) => roster.size === 1 || roster.get(id)?.default === true);
    const first = marked.length === 1 ? marked[0] : "main";
    if (agent !== first) return shared ? join(shared, agent) : join(stateDir, `workspace-${agent}`);
    const usual =
      name !== "default" || textOf(this.env.OPENCLAW_STATE_DIR) ? stateDir : join(openclawHome, ".openclaw");
    return shared ?? this.paths([this.env.OPENCLAW_WORKSPACE_DIR])[0] ?? join(usual, "workspace");
  }

  /** The folders in the state directory that an agent's skills need. */
  skills(agent: string, survey: Survey): string[] {
    const { stateDir } = this.profile;
    const [agentDir = join(stateDir, "agents", agent, "agent")] = this.paths([this.roster().get(agent)?.agentDir]);
    return [
      ...SKILL_PARTS.map((part) => join(stateDir, part)),
      ...survey.list(join(stateDir, "plugin-skills")),
      join(agentDir, "workshop-skills"),
      ...this.paths([recordAt(this.own(), "skills", "load").extraDirs].flat()),
    ];
  }

  private own(): Config {
    return this.configAt(this.profile.configPath, this.profile.stateDir).current();
  }

  private roster(): Map<string, Config> {
    const { entries, list } = recordAt(this.own(), "agents");
    const listed = (Array.isArray(list) ? list : []).map((entry) => [textOf(recordAt(entry).id), entry] as const);
    const all = isRecord(entries) ? Object.entries(entries) : listed;
    return new Map(all.map(([id, entry]) => [agentKey(id), recordAt(entry)]));
  }

  private configAt(configPath: string, stateDir: string): ConfigFile {
    const file = this.configs.get(configPath) ?? new ConfigFile({ ...this.profile, configPath, stateDir }, this.env);
    this.configs.set(configPath, file);
    return file;
  }

  /** A relative path starts from the Gateway's directory, which is the home for a service. */
  private paths(values: readonly unknown[]): string[] {
    const { openclawHome } = this.profile;
    return values
      .flatMap((value) => textOf(value) ?? [])
      .map((text) => resolve(openclawHome, expandHome(text, openclawHome)));
  }
}
