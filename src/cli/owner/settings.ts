import { SETTING_KEYS, SettingsFile, settingKey, settingValue } from "../../state/settings.ts";
import { type Context, command, type Group } from "../grammar/command.ts";
import { jsonLine, printTable } from "../output.ts";

const KEY = { type: "positional", required: true, choices: SETTING_KEYS, description: "A setting's name" } as const;

/** A camera's URL may hold its password. */
function masked(text: string): string {
  return text.replace(/(:\/\/[^/:@"]*:)[^/"]*@/g, "$1***@");
}

function asText(value: unknown): string {
  return masked(typeof value === "string" ? value : JSON.stringify(value));
}

function show({ json }: Pick<Context, "json">, result: unknown, rows: string[][]): void {
  if (json) console.log(masked(jsonLine(result)));
  else printTable(rows);
}

const list = command({
  description: "Show every setting",
  examples: ["settings list"],
  async run({ profile, json }) {
    const settings = Object.entries(new SettingsFile(profile).current());
    const rows = settings.map(([key, value]) => [key, asText(value)]);
    const result = settings.map(([key, value]) => ({ key, value }));
    show({ json }, result, rows);
  },
});

const get = command({
  description: "Show one setting",
  examples: ["settings get approvals.timeoutSeconds"],
  args: { key: KEY },
  async run({ args, profile, json }) {
    const value = new SettingsFile(profile).current()[settingKey(args.key)];
    show({ json }, value, [[asText(value)]]);
  },
});

const set = command({
  description: "Change one setting. A running app follows",
  examples: ["settings set camera.enabled true", `settings set exec.path '["~/bin", "/opt/tools"]'`],
  args: { key: KEY, value: { type: "positional", required: true, description: "A word, a number, or JSON5" } },
  ownerOnly: true,
  async run({ args, profile, env, json }) {
    const key = settingKey(args.key);
    const value = settingValue(key, args.value);
    const { State } = await import("../../state/state.ts");
    using state = new State(profile, env);
    await state.changes.edit("cli", () => state.settings.set(key, value));
    show({ json }, { key, value }, [[key, asText(value)]]);
  },
});

export default {
  description: "Show and change the settings",
  commands: { list, get, set },
  fallback: "list",
} satisfies Group;
