import { readdir } from "node:fs/promises";
import { isAbsolute, join } from "node:path";
import { Failure } from "../../base/failure.ts";
import type { Environment } from "../../state/profile.ts";

interface Installed {
  id: string;
  path: string;
  /** Its name in each language, and the class of its windows. */
  names: string[];
}

/** `name` is only ever compared with what is installed, so it cannot be a path or a command line. */
export async function launchApp(name: string, env: Environment, signal: AbortSignal): Promise<void> {
  const app = chooseApp(name, await installedApps(env));
  const gio = Bun.which("gio", { PATH: env.PATH ?? "" });
  if (!gio) throw new Failure("launch_failed", "Launching an app needs gio. Install libglib2.0-bin.");
  signal.throwIfAborted();
  // Not supervised, and given no pipe of ours: the app outlives us.
  const launcher = Bun.spawn([gio, "launch", app.path], {
    cwd: env.HOME ?? "/",
    env,
    stdio: ["ignore", "ignore", "ignore"],
    detached: true,
    signal,
  });
  const exitCode = await launcher.exited;
  signal.throwIfAborted();
  if (exitCode !== 0) throw new Failure("launch_failed", `${app.id} did not start. "gio launch ${app.path}" says why.`);
}

function chooseApp(name: string, apps: Installed[]): Installed {
  const isWanted = (text: string): boolean => text.toLowerCase() === name.trim().toLowerCase();
  const byId = apps.filter(({ id }) => isWanted(id) || isWanted(`${id}.desktop`));
  const matches = byId.length > 0 ? byId : apps.filter(({ names }) => names.some(isWanted));
  const [app] = matches;
  if (!app)
    throw new Failure("app_not_found", "No installed app has that name or id. Give the name that its menu shows.");
  if (matches.length === 1) return app;
  const ids = matches.map(({ id }) => id).join(", ");
  throw new Failure("app_not_found", `Several apps have that name. Give one of their ids: ${ids}.`);
}

async function installedApps(env: Environment): Promise<Installed[]> {
  const dataDirs = [
    env.XDG_DATA_HOME || `${env.HOME}/.local/share`,
    ...(env.XDG_DATA_DIRS || "/usr/local/share:/usr/share").split(":"),
  ];
  const paths = new Map<string, string>();
  for (const dir of dataDirs.filter(isAbsolute).map((dataDir) => join(dataDir, "applications"))) {
    for (const file of await readdir(dir, { recursive: true }).catch(() => [])) {
      const id = file.replace(/\.desktop$/, "").replaceAll("/", "-");
      if (file.endsWith(".desktop") && !paths.has(id)) paths.set(id, join(dir, file));
    }
  }
  const apps = await Promise.all([...paths].map(([id, path]) => readEntry(id, path)));
  return apps.filter((app) => app !== undefined);
}

/** NoDisplay marks helpers that no menu offers, such as those that log out or start an interpreter. */
async function readEntry(id: string, path: string): Promise<Installed | undefined> {
  const text = await Bun.file(path)
    .text()
    .catch(() => "");
  const entry = text.split(/^\s*\[/m).find((group) => group.startsWith("Desktop Entry]")) ?? "";
  const values = (key: string): string[] =>
    Array.from(entry.matchAll(new RegExp(`^[ \\t]*(?:${key})[ \\t]*=(.*)$`, "gm")), ([, value = ""]) => value.trim());
  if (!values("Type").includes("Application") || values("Hidden|NoDisplay").includes("true")) return undefined;
  return { id, path, names: values("Name(?:\\[.*?\\])?|StartupWMClass").filter(Boolean) };
}
