import { codeOf, messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { isRecord } from "../../base/schema.ts";
import { isSecretName } from "../../base/secrets.ts";
import { isBlockedOverride, OWN_SECRETS, type Variables } from "../../policy/environment.ts";
import type { ReadFile } from "../files/cache.ts";
import { cachedPolicy, readWhenWhole } from "../files/policy-file.ts";
import { readText } from "../files/text.ts";
import { isServing, NotYet, willRetry } from "../files/waiting.ts";
import { FileWatcher } from "../files/watcher.ts";
import type { Environment, Profile } from "../profile.ts";
import { dotEnvPaths, isUsable, readDotEnv } from "./dotenv.ts";
import { expanded, inlineVariables, readWholeConfig, variablesIn } from "./reader.ts";

const OWN_SECRET_PLACE = /^gateway\.((auth|remote)\.(token|password|edgeAuth)|cloudflareAccess)(\.|$)/;
const PROXY_PLACE = "proxy.proxyUrl";
/** A shorter secret may occur in another value by chance. */
const MIN_SEARCHED_LENGTH = 12;

export interface OwnerVariables {
  /** Our environment, then .env, then `env` in openclaw.json. It holds none of our own secrets. */
  readonly all: Environment;
  /** Those of `all` that came from a file. */
  readonly stored: ReadonlySet<string>;
  /** Those that openclaw.json uses as a credential. */
  readonly credentials: ReadonlySet<string>;
}

interface Setting {
  path: string[];
  /** Absent for a reference to a secret. */
  text?: string;
  variables: string[];
}

function settingsIn(value: unknown, path: string[] = []): Setting[] {
  if (typeof value === "string") return [{ path, text: value, variables: variablesIn(value) }];
  if (typeof value !== "object" || value === null) return [];
  if (isRecord(value) && value.source === "env" && typeof value.id === "string")
    return [{ path, variables: [value.id] }];
  return Object.entries(value).flatMap(([key, item]) => settingsIn(item, [...path, key]));
}

/** Upstream's rule: only where there is no value yet, and none that loads code, redirects a tool or is a well-known credential. */
function fromConfig(config: unknown, given: Environment): Variables {
  const inline = inlineVariables(config);
  const entries = Object.entries(inline)
    .filter(isUsable)
    .filter(([name]) => !given[name]?.trim() && !isBlockedOverride(name))
    .map(([name, value]) => [name, String(expanded(value, (other) => given[other] || inline[other]))] as const);
  return Object.fromEntries(entries.filter(([, value]) => value.trim() && !/\$\{[A-Z_][A-Z0-9_]*\}/.test(value)));
}

function withoutOwnSecrets(all: Environment, settings: readonly Setting[]): Environment {
  const resolved = ({ text, variables: [name = ""] }: Setting): string =>
    (text === undefined || text === `$${name}` ? all[name] : String(expanded(text, (each) => all[each]))) ?? "";
  const secrets = settings.filter((setting) => {
    const place = setting.path.join(".");
    return OWN_SECRET_PLACE.test(place) || (place === PROXY_PLACE && resolved(setting).includes("@"));
  });
  const names = new Set([...OWN_SECRETS, ...secrets.flatMap(({ variables }) => variables)]);
  const values = [...secrets.map(resolved), ...[...OWN_SECRETS].map((name) => all[name] ?? "")]
    .map((value) => value.trim())
    // A proxy's address without a password is no secret, and commands may need it under another name.
    .filter((value) => value.length >= MIN_SEARCHED_LENGTH && !/^\w+:\/\/[^@]*$/.test(value));
  const isSecret = (name: string, value = ""): boolean =>
    names.has(name) || values.some((secret) => value.includes(secret));
  return Object.fromEntries(Object.entries(all).filter(([name, value]) => !isSecret(name, value)));
}

function gather(env: Environment, dotEnv: Variables, config: unknown): OwnerVariables {
  const given = { ...dotEnv, ...env };
  const all = { ...given, ...fromConfig(config, given) };
  const settings = settingsIn(config);
  const secret = settings.filter(
    ({ path, text }) => text === undefined || path.includes("headers") || isSecretName(path.at(-1) ?? ""),
  );
  return {
    all: withoutOwnSecrets(all, settings),
    stored: new Set(Object.keys(all).filter((name) => all[name] !== env[name])),
    credentials: new Set(secret.flatMap(({ variables }) => variables)),
  };
}

/** The variables that the owner has set, anywhere. Their files are watched, so that no command pays for a look at them. */
export class VariableFiles {
  private last: OwnerVariables | undefined;
  private isStale = true;
  private watcher: FileWatcher | undefined;

  constructor(
    private readonly profile: Profile,
    private readonly env: Environment,
  ) {}

  /** The same object while nothing has changed. Throws while openclaw.json is broken, since that says what is secret. */
  current(): OwnerVariables {
    if (this.last && !this.isStale) return this.last;
    try {
      const fresh = this.load();
      if (!(this.last && Bun.deepEquals(fresh, this.last))) this.last = fresh;
      this.isStale = !this.watcher;
    } catch (error) {
      if (!(error instanceof NotYet && this.last && !willRetry())) throw error;
    }
    return this.last;
  }

  /** As far as they can be read, for finding the places that they name. */
  known(): Environment {
    try {
      return this.current().all;
    } catch {
      return this.last?.all ?? this.env;
    }
  }

  close(): void {
    this.watcher?.close();
  }

  private load(): OwnerVariables {
    const { profile, env } = this;
    const expire = (): void => {
      this.isStale = true;
    };
    if (isServing()) this.watcher ??= new FileWatcher(expire, expire);
    const watched: ReadFile = (path) => {
      this.watcher?.add(path);
      return dotEnvPaths(profile).includes(path) ? this.readOrSkip(path) : readText(path);
    };
    return cachedPolicy(
      profile,
      (read, readOther) => gather(env, readDotEnv(profile, readOther), readWholeConfig(profile, env, read)),
      watched,
    )();
  }

  private readOrSkip(path: string): string | undefined {
    try {
      return readWhenWhole(this.profile, path);
    } catch (error) {
      if (codeOf(error) !== "unreadable_file") throw error;
      log.warn(`${messageOf(error)} Commands run without its variables.`);
      return undefined;
    }
  }
}
