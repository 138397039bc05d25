import * as z from "zod/mini";
import { admin } from "../../api/admin.ts";
import { permissionMapSchema } from "../../api/admin-wire.ts";
import { desktopContext } from "../../app/desktop.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import { PERMISSIONS, type Permission, type PermissionMap } from "../../desktop/desktop.ts";
import { openDesktop } from "../../desktop/open.ts";
import { type Context, command, type Group, LAUNCH_FLAG } from "../grammar/command.ts";
import { type Cell, header, jsonLine, printTable, warn } from "../output.ts";

/** A person has to find the system's prompt and answer it. */
const REQUEST_TIMEOUT_MS = 300_000;

const LINUX_REMEDIES: Partial<Record<Permission, string>> = {
  screenRecording: "Start the app in an X11 session, with DISPLAY and XAUTHORITY set.",
  accessibility: "Install libXtst, and start the app in an X11 session whose server has XTEST.",
  camera: "Connect a camera, and join the group that owns /dev/video*, usually video.",
  microphone: "Start the app in a session with PulseAudio or PipeWire. A clip without sound needs neither.",
  notifications: "Install notify-send, and restart the app in a desktop session.",
};

export function remedy(name: Permission): string {
  if (process.platform === "darwin") {
    // macOS tells only a new process of this grant.
    const restart = name === "screenRecording" ? " Then quit the app and open it again." : "";
    return `Allow OpenClaw in System Settings, under Privacy & Security or Notifications.${restart}`;
  }
  return LINUX_REMEDIES[name] ?? "Linux has no such permission, so there is nothing to grant.";
}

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
    const map: PermissionMap = await admin(context, { operation: "permissions.check" }, permissionMapSchema).catch(
      (error: unknown) => (codeOf(error) === "unreachable" ? checkHere(context) : Promise.reject(error)),
    );
    if (Object.keys(map).length === 0) warn("There is no desktop: the app needs a display, and no --headless.");
    const row = (name: Permission): Cell[] => {
      if (map[name] === undefined) return [name, "not reported"];
      if (process.platform === "linux" && !LINUX_REMEDIES[name]) return [name, "only on macOS"];
      return map[name]
        ? [name, { text: "granted", colour: "green" }]
        : [name, { text: "missing", colour: "red" }, remedy(name)];
    };
    if (context.json) console.log(jsonLine(map));
    else printTable([header("PERMISSION", "STATE"), ...PERMISSIONS.map(row)], context.env);
    return 0;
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
    if (!(await admin(context, { operation: "permissions.request", name }, z.boolean(), options)))
      throw new Failure("permission_missing", `${name} is not granted. ${remedy(name)}`);
    if (context.json) console.log(jsonLine({ [name]: true }));
    else printTable([[name, { text: "granted", colour: "green" }]], context.env);
    return 0;
  },
});

export default {
  description: "Show and request the app's permissions",
  commands: { list, request },
  fallback: "list",
} satisfies Group;
