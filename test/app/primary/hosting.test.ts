// `openclaw` is a recording script here: launchd cannot run on Linux, and the real program does not fail on demand.
import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readText, writePrivateFile } from "../../../src/state/files/text.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import { scratchDir } from "../../support/scratch.ts";
import { waitFor } from "../../support/wait.ts";
import { newPrimary, recordingGateway, script } from "./support.ts";

const SERVICE = "Library/LaunchAgents/ai.openclaw.gateway.plist";
const LAUNCHD = `case $2 in
  install) mkdir -p Library/LaunchAgents; echo ours >${SERVICE};;
  uninstall) rm ${SERVICE};;
esac`;

function hosting(body: string, platform: NodeJS.Platform = "linux") {
  const [port, home] = [freePort(), scratchDir()];
  const settings = { "gateway.command": script(`echo "$*" >>calls\n${body}`) };
  const options = { home, platform, settings, attachOnly: false, config: { gateway: { mode: "local", port } } };
  return { port, home, options, calls: () => readText(join(home, "calls"))?.trim().split("\n") ?? [] };
}

test("--attach-only starts nothing and writes nothing, and attaches once a Gateway is there", async () => {
  const { port, options, calls } = hosting("");
  await using app = newPrimary({ ...options, attachOnly: true });
  await app.until(/--attach-only/);
  using _gateway = recordingGateway(port);
  await app.until("connected");
  expect([calls(), app.config(), app.primary.hostsGateway]).toEqual([[], options.config, false]);
});

test("someone else's Gateway keeps its port while it restarts, unless the user asks for one", async () => {
  const { port, options, calls } = hosting("exit 1");
  using gateway = recordingGateway(port);
  await using app = newPrimary(options);
  await app.until("connected");
  gateway[Symbol.dispose]();
  await app.until(/unless it comes back/);
  expect(calls()).toEqual([]);
  expect((await app.set({ mode: "local" })).connection.error).toMatch(/exited with status 1/);
});

test("a missing program and a Gateway that exits are named, and starts back off", async () => {
  const { port, options, calls } = hosting("exit 78");
  await using app = newPrimary({ ...options, settings: { "gateway.command": "no-such-openclaw" } });
  await app.until(/no program "no-such-openclaw"/);
  expect(app.config()).toEqual(options.config);
  const changedAt = performance.now();
  await app.state.settings.set("gateway.command", options.settings["gateway.command"]);
  await app.until(/status 78, refusing its configuration.*gateway\.log/);
  await waitFor("a restart", () => calls().length > 1);
  expect(performance.now() - changedAt).toBeGreaterThan(1000);
  expect(calls()[0]).toBe(`gateway run --port ${port} --allow-unconfigured`);
});

test("on macOS the app installs a service, leaves it at quit, and removes it when it is not wanted", async () => {
  const { port, home, options, calls } = hosting(LAUNCHD, "darwin");
  await using first = newPrimary(options);
  await waitFor("the installation", () => first.primary.hostsGateway);
  using gateway = recordingGateway(port);
  await first.until("connected");
  expect(gateway.connects[0].auth).toEqual({ token: first.config().gateway.auth.token });
  await first.primary.stop();
  await using second = newPrimary({ ...options, config: undefined });
  await second.until("connected");
  expect(calls()).toEqual([`gateway install --force --port ${port} --allow-unconfigured --json`]);
  await second.primary.clear();
  expect(calls().slice(1)).toEqual(["gateway uninstall --json"]);
  expect(existsSync(join(home, SERVICE))).toBe(false);
});

test.each(["before", "after"])("a service that the user installed %s ours stays", async (when) => {
  const { home, options, calls } = hosting(LAUNCHD, "darwin");
  const install = () => writePrivateFile(join(home, SERVICE), "the user's");
  if (when === "before") install();
  await using app = newPrimary(options);
  await waitFor("the call", () => (when === "before" ? calls().length > 0 : app.primary.hostsGateway));
  install();
  await app.primary.clear();
  expect(calls().map((call) => call.split(" ")[1])).toEqual([when === "before" ? "start" : "install"]);
  expect(readText(join(home, SERVICE))).toBe("the user's");
});
