// Getting the app to run: as a service if that is wanted and possible, else by itself.
import { appPid, endApp, startApp } from "../api/app-process.ts";
import { liftStop } from "../api/launch.ts";
import { callApp } from "../api/operation-client.ts";
import { codeOf, messageOf } from "../base/failure.ts";
import { Service, type ServiceStatus } from "../service/service.ts";
import type { State } from "../state/state.ts";
import type { Run, Step } from "./step.ts";

type Outcome = Omit<Step, "name">;

/** The service's status, or why this system has none. */
export function serviceStatus({ profile, env }: State): Promise<ServiceStatus | string> {
  return new Service("app", profile, env).status().catch((error: unknown) => {
    if (codeOf(error) !== "no_service_manager") throw error;
    return messageOf(error);
  });
}

async function install(state: State): Promise<Outcome> {
  const status = await serviceStatus(state);
  if (typeof status === "string")
    return { status: "skipped", detail: "No service manager, so the app will not start at login.", notes: [status] };
  const detail = `${status.manager} starts the app at every login.`;
  if (status.state === "running") return { status: "ok", detail };

  // A copy that runs already holds the lease, and the service's would leave at once. One at work is left to finish.
  const pid = await appPid(state.profile);
  const atWork = pid !== undefined && (await callApp(state, "jobs.list", {})).length > 0;
  const now = !atWork && status.state !== "foreign";
  if (pid && now) await endApp(pid);
  liftStop(state.profile);
  await new Service("app", state.profile, state.env).install({ now });
  if (!now)
    return {
      status: status.state === "stopped" ? "ok" : "changed",
      detail,
      notes: ["The copy that runs now has commands under way, and stays."],
    };
  const problem = await startApp(state, "awaited").then(() => undefined, messageOf);
  if (problem)
    return { status: "todo", detail: `The service is installed, but its app does not answer. See: ${status.log}` };
  return { status: "changed", detail };
}

export async function runApp({ state, signal }: Run, asService: boolean): Promise<Step> {
  signal.throwIfAborted();
  const outcome: Outcome = asService
    ? await install(state).catch((error: unknown) => ({ status: "todo", detail: messageOf(error) }))
    : { status: "skipped", detail: "Left as it is." };
  await startApp(state);
  return { name: "service", ...outcome };
}
