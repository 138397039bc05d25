import { withJson5Value } from "../../src/state/files/json5-edit.ts";
import { readText, writePrivateFile } from "../../src/state/files/text.ts";
import type { Profile } from "../../src/state/profile.ts";
import { SettingsFile } from "../../src/state/settings.ts";

/** Edits the settings file as an owner's editor would: at once, and without a lock. */
export function writeSettings(profile: Profile, values: object): void {
  const { path } = new SettingsFile(profile);
  let text = readText(path) ?? "{}";
  for (const [key, value] of Object.entries(values)) text = withJson5Value(text, key.split("."), value);
  writePrivateFile(path, text);
}
