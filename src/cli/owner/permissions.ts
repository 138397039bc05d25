import { callApp } from "../../api/operation-client.ts";
import { desktopContext } from "../../app/desktop.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import { PERMISSIONS, type Permission, type PermissionMap } from "../../desktop/desktop.ts";
import { openDesktop } from "../../desktop/open.ts";
import { existsHere, remedy } from "../../diagnose/permissions.ts";
import { type Context, command, type Group, LAUNCH_FLAG } from "../grammar/command.ts";
import { type Cell, header, printResult, warn } from "../output.ts";

/** A person has to find the system's prompt and answer it. */
const REQUEST_TIMEOUT_MS = 300_000;

function permissionNamed(typed: string): Permission {
  const wanted = typed.replace(/[\s_-]/g, "").toLowerCase();
  const name = wanted === "automation" ? "appleScript" : PERMISSIONS.find((known) => known.toLowerCase() === wanted);
  if (name) return name;
  throw new Failure("usage", `"${typed}" is not a permission. The permissions are: ${PERMISSIONS.join(", ")}.`);
}

async function checkHere({ profile, env }: Pick<Context, "profile" | "env">): Promise<PermissionMap> {
  warn("The app is not running. This is what a program started from here may do.");
  const { State } = await import("../../state/state.ts");
  using state = new State(profile, env);
  const desktop = await openDesktop(desktopContext(state));
  try {
    return (await desktop?.permissions.check()) ?? {};
  } finally {
    await desktop?.close();
  }
}

const list = command({
  description: "Show each permission, without asking for any",
  examples: ["permissions", "permissions --json"],
  async run(context) {
    const map: PermissionMap = await callApp(context, "permissions.check", {}).catch((error: unknown) =>
      codeOf(error) === "unreachable" ? checkHere(context) : Promise.reject(error),
    );
    if (Object.keys(map).length === 0) warn("There is no desktop: the app needs a display, and no --headless.");
    const row = (name: Permission): Cell[] => {
      if (map[name] === undefined) return [name, "not reported"];
      if (!existsHere(name)) return [name, "only on macOS"];
      return map[name]
        ? [name, { text: "granted", colour: "green" }]
        : [name, { text: "missing", colour: "red" }, remedy(name)];
    };
    printResult(context, map, [header("PERMISSION", "STATE"), ...PERMISSIONS.map(row)]);
  },
});

const request = command({
  description: "Have the app ask the system for one permission",
  examples: ["permissions request screenRecording"],
  args: {
    name: { type: "positional", required: true, choices: PERMISSIONS, description: PERMISSIONS.join(", ") },
    ...LAUNCH_FLAG,
  },
  async run(context) {
    const name = permissionNamed(context.args.name);
    const options = { launch: context.args.launch, timeoutMs: REQUEST_TIMEOUT_MS };
    if (!(await callApp(context, "permissions.request", { name }, options)))
      throw new Failure("permission_missing", `${name} is not granted. ${remedy(name)}`);
    printResult(context, { [name]: true }, [[name, { text: "granted", colour: "green" }]]);
  },
});

export default {
  description: "Show and request the app's permissions",
  commands: { list, request },
  fallback: "list",
} satisfies Group;
