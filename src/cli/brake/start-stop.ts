import { appPid, endApp, startApp } from "../../api/app-process.ts";
import { type Caller, liftStop } from "../../api/launch.ts";
import { appService } from "../../service/app-service.ts";
import { Marker } from "../../state/marker.ts";
import { type Context, command } from "../grammar/command.ts";
import { printResult } from "../output.ts";

/** Gives the pid that the app had, if it ran. It is ended even if the service manager fails. */
async function stopApp({ profile, env }: Caller): Promise<number | undefined> {
  const pid = await appPid(profile);
  try {
    await (await appService(profile, env))?.stop({ wait: false });
  } finally {
    if (pid) await endApp(pid);
  }
  return pid;
}

async function startAndReport(context: Context, done: string): Promise<void> {
  const { profile, env } = context;
  liftStop(profile);
  const changed = (await appPid(profile)) === undefined;
  const service = changed ? await appService(profile, env) : undefined;
  await service?.start();
  const pid = await startApp(context, service ? "awaited" : true);
  const paused = new Marker(profile, "paused").isSet() === true;
  printResult(context, { running: true, changed, pid, paused }, [
    [`${changed ? done : "Already running"}${service ? ` by ${service.name}` : ""}, as process ${pid}.`],
    ...(paused ? [['Agents are still paused, until "openclaw-mac resume".']] : []),
  ]);
}

export const start = command({
  description: "Start the app, through its service if it has one",
  examples: ["start"],
  ownerOnly: true,
  run: (context) => startAndReport(context, "Started"),
});

export const stop = command({
  description: "Stop the app. No other command starts it again, until start",
  examples: ["stop"],
  ownerOnly: true,
  async run(context) {
    let pid: number | undefined;
    try {
      // First, so that no other command starts it again meanwhile.
      new Marker(context.profile, "stopped").set(true);
    } finally {
      pid = await stopApp(context);
    }
    printResult(context, { running: false, changed: pid !== undefined }, [[pid ? "Stopped." : "Already stopped."]]);
  },
});

export const restart = command({
  description: "Stop the app, and start it again. A pause stays",
  examples: ["restart"],
  ownerOnly: true,
  run: async (context) => startAndReport(context, (await stopApp(context)) ? "Restarted" : "Started"),
});
