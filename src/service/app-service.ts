import { codeOf } from "../base/failure.ts";
import { ownUid } from "../ffi/libc.ts";
import type { Environment, Profile } from "../state/profile.ts";
import { Control } from "./manager.ts";
import { Service, type ServiceStatus } from "./service.ts";

/** Starts and stops an installed service, and leaves it installed for the next login. */
export interface AppService {
  manager: ServiceStatus["manager"];
  start(): Promise<unknown>;
  /** Also calls off a restart that the manager is waiting to make. */
  stop(): Promise<unknown>;
}

/** Undefined when the app is not installed as a service, or its manager does not answer, as it may not over SSH. */
export async function appService(profile: Profile, env: Environment): Promise<AppService | undefined> {
  const service = new Service("app", profile, env);
  if (!service.isInstalled()) return undefined;
  const status = await service.status().catch((error: unknown) => {
    if (codeOf(error) !== "no_service_manager") throw error;
  });
  return status ? (status.manager === "launchd" ? launchd : systemd)(status, env) : undefined;
}

function launchd({ label, path }: ServiceStatus, env: Environment): AppService {
  const launchctl = new Control([Bun.which("launchctl", { PATH: env.PATH ?? "" }) ?? "/bin/launchctl"], env);
  const domain = `gui/${ownUid()}`;
  const target = `${domain}/${label}`;
  const isLoaded = async (): Promise<boolean> => (await launchctl.attempt("print", target)).exitCode === 0;
  return {
    manager: "launchd",
    start: async () => launchctl.run(...((await isLoaded()) ? ["kickstart", target] : ["bootstrap", domain, path])),
    // It reports a failure while the job is still ending. Our caller waits for the process itself.
    stop: async () => (await isLoaded()) && launchctl.attempt("bootout", target),
  };
}

function systemd({ label }: ServiceStatus, env: Environment): AppService {
  const program = Bun.which("systemctl", { PATH: env.PATH ?? "" }) ?? "/usr/bin/systemctl";
  const systemctl = new Control([program, "--user"], env);
  return {
    manager: "systemd",
    start: () => systemctl.run("start", `${label}.service`),
    stop: () => systemctl.run("stop", "--no-block", `${label}.service`),
  };
}
