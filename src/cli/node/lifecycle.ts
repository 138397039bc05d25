// `node install`, `status` and the rest, with the JSON and the exit statuses of upstream's.
import { readFileSync } from "node:fs";
import { codeOf, messageOf } from "../../base/failure.ts";
import { Service } from "../../service/service.ts";
import { upstreamServiceNotice } from "../../service/upstream-service.ts";
import type { Context } from "../grammar/command.ts";
import { jsonLine, printFailure, printResult, printTable, warn } from "../output.ts";
import { type Installing, installNodeService } from "./install.ts";

const WORDS = {
  launchd: { label: "LaunchAgent", loadedText: "loaded", notLoadedText: "not loaded" },
  systemd: { label: "systemd", loadedText: "enabled", notLoadedText: "disabled" },
};
const INSTALL = "openclaw-mac node install";

type Calling = Pick<Context, "json" | "profile" | "env" | "binary">;
type Done = { result: string; message: string; warnings?: string[] };
/** Undefined means that it needs a service, and there is none. */
type Action = (service: Service) => Promise<Done | undefined>;

async function snapshot(service: Service): Promise<{ label: string; loaded: boolean }> {
  return { ...WORDS[service.managerName], loaded: service.isInstalled() && (await (await service.reach()).isLoaded()) };
}

async function act({ json, profile, env, binary }: Calling, action: string, work: Action): Promise<number> {
  const fail = (error: string, hints?: string[]): number => {
    const hintItems = hints?.map((text) => ({ kind: "install", text }));
    if (json) console.log(jsonLine({ action, ok: false, error, hints, hintItems }, 2));
    else printFailure(binary, false, "service_failed", error);
    return 1;
  };
  try {
    const service = new Service("node", profile, env);
    const done = await work(service);
    const rival = service.isInstalled() ? undefined : upstreamServiceNotice(profile);
    if (!done) return fail(rival ?? `The node service is not installed. Run "${INSTALL}".`, [INSTALL]);
    const warnings = [...(done.warnings ?? []), ...(rival ? [rival] : [])];
    if (json) {
      const shown = { ...done, warnings: warnings.length > 0 ? warnings : undefined };
      console.log(jsonLine({ action, ok: true, ...shown, service: await snapshot(service) }, 2));
    } else {
      printTable([[done.message]]);
      warnings.forEach(warn);
    }
    return 0;
  } catch (error) {
    return fail(messageOf(error));
  }
}

export function install(context: Installing, force: boolean): Promise<number> {
  return act(context, "install", async (service) => {
    if (!force && (await snapshot(service)).loaded)
      return { result: "already-installed", message: "The node service is installed already. --force replaces it." };
    const warnings = await installNodeService(context, { remember: true });
    return { result: "installed", message: `Installed and started. Its log: ${(await service.reach()).log}`, warnings };
  });
}

export function uninstall(context: Calling): Promise<number> {
  return act(context, "uninstall", async (service) => {
    const message = service.isInstalled() ? "Uninstalled." : "The node service is not installed.";
    await service.uninstall({ now: true });
    return { result: "uninstalled", message };
  });
}

export function start(context: Calling): Promise<number> {
  return act(context, "start", async (service) => {
    if (!service.isInstalled()) return undefined;
    const manager = await service.reach();
    const pid = await manager.pid();
    if (pid) return { result: "already-running", message: `Already running, as process ${pid}.` };
    await manager.start();
    return { result: "started", message: "Started." };
  });
}

export function stop(context: Calling): Promise<number> {
  return act(context, "stop", async (service) => {
    if (!service.isInstalled()) return { result: "not-loaded", message: "The node service is not installed." };
    await (await service.reach()).stop({ wait: true });
    return { result: "stopped", message: "Stopped." };
  });
}

export function restart(context: Calling): Promise<number> {
  return act(context, "restart", async (service) => {
    if (!service.isInstalled()) return undefined;
    const manager = await service.reach();
    await manager.stop({ wait: true });
    await manager.start();
    return { result: "restarted", message: "Restarted." };
  });
}

/** What `status` shows, as JSON and as rows. */
async function inspect(service: Service): Promise<[json: object, rows: string[][]]> {
  const { state, pid, path, log } = await service.status();
  const argv = service.isInstalled() ? (await service.reach()).argvIn(readFileSync(path, "utf8")) : undefined;
  const shown = await snapshot(service);
  const runtime = pid ? { status: "running", pid } : { status: "stopped", missingUnit: argv ? undefined : true };
  const details = argv
    ? { "Command:": argv.join(" "), "Service file:": path, "Log:": log }
    : { "Start with:": INSTALL };
  return [
    { ...shown, command: argv ? { programArguments: argv, sourcePath: path } : null, runtime },
    [["Service:", `${shown.label} (${state})${pid ? `, process ${pid}` : ""}`], ...Object.entries(details)],
  ];
}

export async function status(context: Calling): Promise<void> {
  const service = new Service("node", context.profile, context.env);
  const [shown, rows] = await inspect(service).catch((error: unknown): [object, string[][]] => {
    if (codeOf(error) !== "no_service_manager") throw error;
    const runtime = { status: "unknown", detail: messageOf(error) };
    return [{ ...WORDS[service.managerName], loaded: false, command: null, runtime }, [["Service:", runtime.detail]]];
  });
  const rival = upstreamServiceNotice(context.profile);
  printResult(context, { service: shown, warnings: rival && [rival] }, rows);
  if (rival && !context.json) warn(rival);
}
