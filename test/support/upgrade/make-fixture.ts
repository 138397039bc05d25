// Makes test/data/released/ by using the binaries of commit 758eb2e as an owner would. Every secret in it is made up.
// As root: unshare --mount bun test/support/upgrade/make-fixture.ts DIST
// It hides /mnt under an empty disk and works there, so that no path of your machine is stored.
import { X509Certificate } from "node:crypto";
import { cpSync, mkdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { callApp } from "../../../src/api/operation-client.ts";
import { normalizeFingerprint } from "../../../src/gateway/pin.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { Product, Running } from "../harness/product.ts";
import { isRunning } from "../processes.ts";
import { waitFor } from "../wait.ts";
import { PORT, startRecordingGateway } from "./recording-gateway.ts";
import { type Cli, connectAll, FIXTURE, jsonOf, nodeRun, RELEASED_HOME } from "./visit.ts";

const BIN = "/mnt/bin";
const STATE = join(RELEASED_HOME, ".openclaw");
const RULES = `{
  // The owner's own comment.
  rules: [
    { decision: "deny", argv: ["uname", "-a"], reason: "That tells too much" },
    { decision: "ask", argv: ["nproc", "--all"], agent: "main" },
  ],
}
`;

const [dist] = process.argv.slice(2);
if (!dist || readlinkSync("/proc/self/ns/mnt") === readlinkSync(`/proc/${process.ppid}/ns/mnt`))
  throw new Error("Run it as: unshare --mount bun test/support/upgrade/make-fixture.ts DIST");
await Bun.$`mount -t tmpfs -o mode=0755 fixture /mnt`;
cpSync(dist, BIN, { recursive: true });
mkdirSync(RELEASED_HOME, { mode: 0o700 });
// A stand-in that agrees to everything, so that `service install` stores its secret.
writeFileSync(join(BIN, "systemctl"), "#!/bin/sh\n", { mode: 0o755 });
await Bun.$`openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500 -subj /CN=localhost -keyout key -out cert`
  .cwd("/mnt")
  .quiet();
const tls = { cert: readFileSync("/mnt/cert", "utf8"), key: readFileSync("/mnt/key", "utf8") };
const pin = normalizeFingerprint(new X509Certificate(tls.cert).fingerprint256);
using gateway = await startRecordingGateway(tls);

const env = { HOME: RELEASED_HOME, PATH: `${BIN}:/usr/bin:/bin`, LANG: "C.UTF-8" };
const cli: Cli = {
  start: (args, stdin) => new Running([join(BIN, "openclaw-mac"), ...args], { env, cwd: "/", stdin }),
  run: (args, stdin) => cli.start(args, stdin).finished(),
};

async function must(args: string[], stdin?: string): Promise<void> {
  const { exitCode, stderr } = await cli.run(args, stdin);
  if (exitCode !== 0) throw new Error(`${args.join(" ")}: ${stderr}`);
}

async function stopApp(): Promise<void> {
  const { pid } = await callApp(new Product(RELEASED_HOME), "app.describe", {});
  process.kill(pid, "SIGTERM");
  await waitFor("the app to stop", () => !isRunning(pid));
}

async function answer(command: string[], verb: string, ...flags: string[]): Promise<void> {
  const asking = cli.run(["exec", "--no-launch", "--", ...command]);
  const id = await waitFor(
    "a request",
    async () => ((await jsonOf(cli, "approvals", "pending")) as { id: string }[])[0]?.id,
  );
  await must(["approvals", verb, id, ...flags]);
  await asking;
}

writePrivateFile(join(STATE, "openclaw.json"), '{ tools: { exec: { mode: "ask" } } }\n');
writePrivateFile(join(STATE, "host/rules.json5"), RULES);
writePrivateFile(join(STATE, "host/canvas/main/index.html"), "<p>The owner's page</p>\n");
const settings = {
  "approvals.terminal": "true",
  "approvals.timeoutSeconds": "300",
  "bridge.allowOwnCli": "true",
  "bridge.clients": '["/opt/tools/peekaboo"]',
  "bridge.socket": "~/bridge.sock",
  "camera.enabled": "true",
  "camera.inputs": '[{name: "Test", input: "testsrc2", format: "lavfi"}]',
  "canvas.enabled": "false",
  "computer.enabled": "false",
  "exec.path": '["/opt/tools"]',
  "gateway.command": '["/opt/tools/node", "/opt/tools/openclaw.mjs"]',
  "policy.remoteLock": "true",
  "secrets.store": "file",
};
for (const [key, value] of Object.entries(settings)) await must(["settings", "set", key, value]);

// The CLI starts the app, which so writes host/app.log, and would outlive a failure here.
await using _stopping = { [Symbol.asyncDispose]: () => stopApp().catch(() => {}) };
const url = `wss://127.0.0.1:${PORT}`;
await must(["primary", "set", "--direct-url", url, "--tls-fingerprint", pin, "--token-stdin"], "made-up-primary-token");
await must(
  ["gateway", "add", "Büro", "--url", `${url}/office`, "--tls-fingerprint", pin, "--token-stdin"],
  "made-up-office-token",
);
await must(
  ["gateway", "add", "Lab", "--url", `${url}/lab`, "--tls-fingerprint", pin, "--password-stdin"],
  "made-up-lab-password",
);
await must(["service", "install", "--node", ...nodeRun(pin).slice(2), "--token-stdin"], "made-up-service-token");

await answer(["uname", "-s"], "allow", "--scope", "program");
await answer(["nproc"], "allow", "--scope", "program");
await answer(["basename", "/a/b"], "allow", "--scope", "exact");
await answer(["dirname", "/a/b"], "allow", "--scope", "exact", "--for", "3650d");
await answer(["seq", "2"], "allow", "--scope", "program", "--for", "10m");
await answer(["false"], "allow");
await answer(["whoami"], "deny");
await cli.run(["exec", "--", "uname", "-a"]);
await connectAll(cli, pin, gateway.arrivals);
// Without the shared secret, the app and `connect` are left with their device tokens.
await must(["configure-remote", "--direct-url", url, "--token", ""]);

await stopApp();

gateway.arrivals.length = 0;
await must(["status"]);
const arrivals = await connectAll(cli, pin, gateway.arrivals);
const gateways = await jsonOf(cli, "gateway", "list");
await stopApp();
const [grants, audit] = [await jsonOf(cli, "grants", "list"), await jsonOf(cli, "audit")];
const shown = { settings: await jsonOf(cli, "settings", "list"), policy: await jsonOf(cli, "policy", "show") };
const seen = { madeAtMs: Date.now(), tls, pin, ...shown, grants, gateways, arrivals, audit };
writeFileSync(join(FIXTURE, "seen.json"), `${JSON.stringify(seen, null, 1)}\n`);
await Bun.$`tar --numeric-owner -czf ${join(FIXTURE, "state.tar.gz")} -C ${RELEASED_HOME} .openclaw`;
