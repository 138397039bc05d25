import { codeOf, messageOf } from "../base/failure.ts";
import { VERSION } from "../base/version.ts";
import { withSwitches } from "../state/config/dotenv.ts";
import { type Environment, resolveProfile } from "../state/profile.ts";
import { CHILD_COMMANDS, COMMANDS, loadAllCommands } from "./commands.ts";
import { refuseAlteredArguments } from "./encoding.ts";
import { parseArguments, takeWord, usageError } from "./grammar/arguments.ts";
import { type Binary, type Command, type Flags, GLOBAL_FLAGS, type Group } from "./grammar/command.ts";
import { printFailure } from "./output.ts";

export type { Binary };

const EXIT_CODES: Record<string, number> = { usage: 1, invalid_profile: 1, unreachable: 2 };
const FAILED = 3;
const DESCRIPTION = "Lends this computer to an OpenClaw agent, on the owner's terms";

/** The flags with a value that may stand before the command's name. */
const LEADING_FLAGS: Flags = { ...GLOBAL_FLAGS, timeout: { type: "string" } };

interface Route {
  path: string[];
  /** Absent for the program as a whole. */
  target?: Command | Group;
}

/** Takes the command's name out of `argv`. */
async function route(argv: string[], byDefault: string | undefined): Promise<Route> {
  const name = takeWord(argv, LEADING_FLAGS) ?? byDefault;
  if (name === undefined) return { path: [] };
  const load = [COMMANDS, CHILD_COMMANDS].find((table) => Object.hasOwn(table, name))?.[name];
  if (!load) throw usageError(`Unknown command "${name}".`);
  const { default: target } = await load();
  if (!("commands" in target)) return { path: [name], target };

  const flags: Flags = Object.assign(
    {},
    LEADING_FLAGS,
    ...Object.values(target.commands).map((command) => command.args),
  );
  const subcommand = takeWord(argv, flags) ?? (byDefault && target.fallback);
  if (!subcommand) return { path: [name], target };
  if (!Object.hasOwn(target.commands, subcommand))
    throw usageError(`${name} takes ${Object.keys(target.commands).join(", ")}.`);
  return { path: [name, subcommand], target: target.commands[subcommand] };
}

async function requireOwner(path: string[], env: Environment): Promise<void> {
  const { LAUNCHER_VARIABLE } = await import("../api/launch.ts");
  const launcher = env[LAUNCHER_VARIABLE];
  Reflect.deleteProperty(env, LAUNCHER_VARIABLE);
  // A CLI that starts the app has already made this check for itself.
  if (launcher === String(process.ppid)) return;
  await (await import("../process/ancestry.ts")).refuseDescendant(process.pid, `use "${path.join(" ")}"`);
}

/** Runs one command line and gives its exit status. */
export async function runCli(binary: Binary, commandLine: readonly string[], env: Environment): Promise<number> {
  const argv = commandLine[0] === "help" ? [...commandLine.slice(1), "--help"] : [...commandLine];
  // The Finder may add its process serial number, as at the first start of a download.
  if (binary === "OpenClaw" && /^-psn_\d+_\d+$/.test(argv[0] ?? "")) argv.shift();
  const ours = argv.includes("--") ? argv.slice(0, argv.indexOf("--")) : [...argv];
  const json = ours.includes("--json");
  const wantsHelp = ours.includes("--help") || ours.includes("-h");
  if (ours.includes("--version")) {
    console.log(json ? JSON.stringify({ version: VERSION }) : `${binary} ${VERSION}`);
    return 0;
  }

  let found: Route = { path: [] };
  try {
    found = await route(argv, wantsHelp ? undefined : binary === "OpenClaw" ? "daemon" : "status");
    const { path, target } = found;
    if (wantsHelp || !target) {
      const { helpText } = await import("./grammar/help.ts");
      const shown = target ?? { description: DESCRIPTION, commands: Object.fromEntries(await loadAllCommands()) };
      console.log(await helpText(binary, path, shown, env));
      return 0;
    }
    if ("commands" in target) throw usageError(`${path[0]} takes ${Object.keys(target.commands).join(", ")}.`);
    await refuseAlteredArguments(commandLine);
    const { args, rest } = parseArguments(argv, target);
    const profile = resolveProfile(args.profile as string | undefined, env);
    if (target.ownerOnly) await requireOwner(path, env);
    return (await target.run({ args, rest, json, profile, env: withSwitches(profile, env), binary })) ?? 0;
  } catch (error) {
    const code = codeOf(error) ?? "operation_failed";
    const hint = code === "usage" ? ` See "${[binary, ...found.path].join(" ")} --help".` : "";
    printFailure(binary, json, code, messageOf(error) + hint);
    const own = found.target && "run" in found.target ? found.target.exitCodeOf?.(code) : undefined;
    return own ?? EXIT_CODES[code] ?? FAILED;
  }
}
