import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { codeOf, Failure, messageOf } from "../base/failure.ts";
import { Queue } from "../base/queue.ts";
import { replaceFile } from "../base/replace-file.ts";
import { check, isRecord } from "../base/schema.ts";
import { withDirectoryLock } from "./files/directory-lock.ts";
import { type JsonValue, parseJson5Object } from "./files/json5.ts";
import { withJson5Value } from "./files/json5-edit.ts";
import { cachedPolicy, saveEnded } from "./files/policy-file.ts";
import { linkTarget, readText } from "./files/text.ts";
import { eventually } from "./files/waiting.ts";
import { FileWatcher } from "./files/watcher.ts";
import type { Profile } from "./profile.ts";

const MAC = process.platform === "darwin";
const MAX_PROMPT_SECONDS = 24 * 60 * 60;

const path = z.string().check(z.regex(/^~?\//, 'must start with "/" or "~/"'));

const CAMERA_EXAMPLE = `must be a list such as ["/dev/video2", {name: "Door", input: "rtsp://door.local/live"}, {name: "Test", input: "testsrc2", format: "lavfi"}]`;
const line = z.string().check(z.trim(), z.regex(/^[^\p{Cc}]+$/u, CAMERA_EXAMPLE));
const cameraInput = z.union(
  [
    // Text that opens like JSON5 is a list with a slip in it, not a path.
    line.check(z.regex(/^[^[{]/, CAMERA_EXAMPLE)),
    z.strictObject(
      { name: z.optional(line), input: line, format: z.optional(line.check(z.toLowerCase())) },
      CAMERA_EXAMPLE,
    ),
  ],
  CAMERA_EXAMPLE,
);

const settingsSchema = z.strictObject({
  "approvals.terminal": z._default(z.boolean(), false),
  "approvals.timeoutSeconds": z._default(z.number().check(z.positive(), z.lte(MAX_PROMPT_SECONDS)), 120),
  "approvals.touchId": z._default(z.boolean(), false),
  "bridge.allowOwnCli": z._default(z.boolean(), false),
  "bridge.clients": z._default(z.array(path), []),
  "bridge.enabled": z._default(z.boolean(), false),
  "bridge.socket": z._default(z.nullable(path), null),
  "camera.enabled": z._default(z.boolean(), false),
  "camera.inputs": z._default(z.array(cameraInput, CAMERA_EXAMPLE), []),
  "canvas.enabled": z._default(z.boolean(), true),
  "computer.enabled": z._default(z.boolean(), true),
  "exec.path": z._default(z.array(path), MAC ? ["/opt/homebrew/bin", "/usr/local/bin"] : []),
  "gateway.command": z._default(
    z.union([z.string().check(z.minLength(1)), z.array(z.string()).check(z.minLength(1))]),
    "openclaw",
  ),
  "gateway.hostWithRemote": z._default(z.boolean(), false),
  "peers.requireTeam": z._default(z.boolean(), false),
  "policy.remoteLock": z._default(z.boolean(), false),
  "sandbox.hidden": z._default(z.array(path), []),
  "sandbox.keepEnv": z._default(z.array(z.string().check(z.regex(/^[A-Za-z_]\w*$/, "must be a variable's name"))), []),
  "sandbox.mode": z._default(z.enum(["auto", "always", "off"]), "auto"),
  "sandbox.network": z._default(z.boolean(), true),
  "sandbox.visible": z._default(z.array(path), []),
  "screen.enabled": z._default(z.boolean(), true),
  "secrets.store": z._default(z.enum(["auto", "keychain", "file"]), MAC ? "auto" : "file"),
  "undo.enabled": z._default(z.boolean(), true),
});

export type Settings = z.infer<typeof settingsSchema>;
export type SettingKey = keyof Settings;

export const SETTING_KEYS = Object.keys(settingsSchema.shape) as SettingKey[];

/** The key that a user means, in any letter case. */
export function settingKey(typed: string, inFile?: string): SettingKey {
  const key = SETTING_KEYS.find((known) => known.toLowerCase() === typed.trim().toLowerCase());
  if (key) return key;
  const problem = `"${typed}" is not a setting. The settings are: ${SETTING_KEYS.join(", ")}.`;
  throw inFile ? new Failure("invalid_file", `${inFile}: ${problem}`) : new Failure("usage", problem);
}

/** Reads a value typed on a command line: as JSON5, else as a word, a text or a list of one. */
export function settingValue(key: SettingKey, typed: string): JsonValue {
  const text = typed.trim();
  const readings: unknown[] = [text, text.toLowerCase(), [text]];
  for (const spelling of [text.toLowerCase(), text]) {
    try {
      const parsed = Bun.JSON5.parse(spelling);
      readings.unshift(isRecord(parsed) ? [parsed] : parsed);
    } catch {
      // Not JSON5: one of the other readings may fit.
    }
  }
  const results = readings.map((reading) => check<unknown>(settingsSchema.shape[key], reading));
  const fitting = results.find((result) => result.ok) ?? results[0];
  if (fitting?.ok) return fitting.value as JsonValue;
  throw new Failure("usage", `That is not a value for ${key}. ${fitting?.problem}.`);
}

/** Our own settings, in `host/settings.json5`. A key may be written nested or with a dot. */
export class SettingsFile {
  readonly path: string;
  /** What the file says now. Throws while it is broken. */
  readonly current: () => Settings;
  private readonly listeners = new Set<() => void>();
  private readonly edits = new Queue();
  private refreshing: Promise<unknown> | undefined;
  private watcher: FileWatcher | undefined;

  constructor(private readonly profile: Profile) {
    this.path = join(profile.hostDir, "settings.json5");
    this.current = cachedPolicy(profile, (read) => this.validate(read(this.path) ?? "{}"));
  }

  /** Reads the file as soon as it is whole. What is wrong with it is for its users to report. */
  refresh(): void {
    this.refreshing ??= eventually(this.current)
      .catch(() => {})
      .finally(() => {
        this.refreshing = undefined;
      });
  }

  /** Calls back after the file has changed. All listeners share one watcher. Returns the function that stops it. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    this.watcher ??= new FileWatcher(() => {
      for (const each of [...this.listeners]) each();
    });
    this.watcher.add(this.path);
    return () => {
      this.listeners.delete(listener);
      if (this.listeners.size > 0) return;
      this.watcher?.close();
      this.watcher = undefined;
    };
  }

  async set(key: SettingKey, value: JsonValue): Promise<void> {
    const edit = async (): Promise<boolean> => {
      await saveEnded(this.profile, this.path);
      return withDirectoryLock(dirname(this.path), () => this.write(key, value));
    };
    try {
      if (await this.edits.run(edit)) return;
    } catch (error) {
      if (error instanceof Failure || !codeOf(error)) throw error;
      throw new Failure("unwritable_file", `Cannot write ${this.path}: ${messageOf(error)}. It was left as it is.`);
    }
    throw new Failure("config_busy", `Another program is editing ${this.path}. Try again.`);
  }

  /** False when an editor, which takes no lock, has changed the file meanwhile. */
  private write(key: SettingKey, value: JsonValue): boolean {
    const text = readText(this.path) ?? "";
    const written = this.entries(text);
    const [group = "", name = ""] = key.split(".");
    const sibling = [...written].find(([other, { place }]) => other.startsWith(`${group}.`) && place.length > 1);
    const edited = withJson5Value(text, written.get(key)?.place ?? [sibling?.[1].place[0] ?? group, name], value);
    this.validate(edited);
    return replaceFile(linkTarget(this.path), edited, { onlyIf: () => (readText(this.path) ?? "") === text });
  }

  private entries(text: string): Map<SettingKey, { place: string[]; value: unknown }> {
    const entries = new Map<SettingKey, { place: string[]; value: unknown }>();
    for (const [outer, section] of Object.entries(parseJson5Object(text, this.path))) {
      const found = isRecord(section)
        ? Object.entries(section).map(([inner, value]) => ({ place: [outer, inner], value }))
        : [{ place: [outer], value: section }];
      for (const entry of found) {
        const key = settingKey(entry.place.join("."), this.path);
        if (entries.has(key)) throw new Failure("invalid_file", `${this.path} sets ${key} twice. Remove one.`);
        entries.set(key, entry);
      }
    }
    return entries;
  }

  private validate(text: string): Settings {
    const flat = Object.fromEntries([...this.entries(text)].map(([key, { value }]) => [key, value]));
    const settings = check(settingsSchema, flat);
    if (settings.ok) return settings.value;
    throw new Failure(
      "invalid_file",
      `${this.path}: ${settings.problem}. Correct it, or use "openclaw-mac settings set".`,
    );
  }
}
