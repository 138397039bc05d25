// What the release did with its own state when the fixture was made, and what today's binaries do with it in the test.
import { join } from "node:path";
import type { Running } from "../harness/product.ts";
import type { Finished } from "../harness/upstream/process.ts";
import { waitFor } from "../wait.ts";
import { type Arrival, PORT } from "./recording-gateway.ts";

export const FIXTURE = join(import.meta.dir, "../../data/released");
export const RELEASED_HOME = "/mnt/owner";

export interface Cli {
  start(args: string[], stdin?: string): Running;
  run(args: string[], stdin?: string): Promise<Finished>;
}

export const nodeRun = (pin: string): string[] => [
  "node",
  "run",
  "--port",
  String(PORT),
  "--tls",
  "--tls-fingerprint",
  pin,
];

export async function jsonOf(cli: Cli, ...args: string[]): Promise<unknown> {
  const { exitCode, stdout, stderr } = await cli.run(["--json", ...args]);
  if (exitCode !== 0) throw new Error(`${args.join(" ")}: ${stderr}${stdout}`);
  return JSON.parse(stdout);
}

/** Connects in every way that has a stored key or secret, and gives what each presented. The app has to be running. */
export async function connectAll(cli: Cli, pin: string, arrivals: Arrival[]): Promise<Record<string, Arrival[]>> {
  // The app may connect to its primary again at any time.
  const during = async (act: () => Promise<unknown>): Promise<Arrival[]> => {
    const before = arrivals.length;
    await act();
    return arrivals.slice(before).filter(({ path, deviceId }) => path !== "/" || deviceId !== arrivals[0]?.deviceId);
  };
  const nodeHost = async (...flags: string[]): Promise<void> => {
    const host = cli.start([...nodeRun(pin), ...flags]);
    await host.waitForOutput(/Connected/i);
    await host.stop();
  };
  const firstAs = (wanted: string): Promise<Arrival> =>
    waitFor(`the app's ${wanted}`, () => arrivals.find(({ role }) => role === wanted));
  return {
    app: [await firstAs("node"), await firstAs("operator")],
    office: await during(() => jsonOf(cli, "gateway", "reconnect", "Büro")),
    lab: await during(() => jsonOf(cli, "gateway", "reconnect", "Lab")),
    connect: await during(() => jsonOf(cli, "connect")),
    nodeService: await during(() => nodeHost("--service")),
    nodeHost: await during(() => nodeHost()),
  };
}
