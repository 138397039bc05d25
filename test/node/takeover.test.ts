import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sharedGateway } from "../support/gateway.ts";
import { startUpstreamNodeHost } from "../support/harness/upstream/node-host.ts";
import { startOpenClaw } from "../support/harness/upstream/process.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";
import { recordingRelay } from "./support.ts";

const COMMANDS = ["system.run", "system.run.prepare"];

function selfSigned() {
  const cwd = scratchDir();
  Bun.spawnSync("openssl req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key -out cert -subj /CN=x".split(" "), {
    cwd,
  });
  const [key, cert] = ["key", "cert"].map((name) => readFileSync(join(cwd, name), "utf8"));
  return { tls: { key, cert }, tlsFingerprint: new X509Certificate(cert).fingerprint256 };
}

function rowsOfUpstream(stateDir: string) {
  using db = new Database(join(stateDir, "state/openclaw.sqlite"));
  const tables = ["device_identities", "device_auth_tokens", "config_machine_state"];
  return tables.map((table) => db.query(`SELECT * FROM ${table}`).all());
}

describeWith(["openssl"], "where upstream's node host was paired", () => {
  test("a bare run is the same node, and upstream's host goes on working", async () => {
    const { gateway, operator } = await sharedGateway();
    await using product = newProduct();
    await using cleanup = new AsyncDisposableStack();
    const { stateDir } = product.profile;
    mkdirSync(stateDir, { mode: 0o700 });
    // Only the saved pin and path lead to the Gateway.
    const { tls, tlsFingerprint } = selfSigned();
    const relay = recordingRelay(gateway.url, { tls, path: "/gw" });
    cleanup.defer(relay.stop);
    const connects = () => relay.frames.filter(({ method }) => method === "connect").map(({ params }) => params);
    const displayName = `adopted-${crypto.randomUUID()}`;
    const paired = await startUpstreamNodeHost({
      gateway: { port: relay.port, token: gateway.token, tlsFingerprint },
      stateDir,
      displayName,
      args: ["--context-path", "/gw", "--commands", COMMANDS.join(), "--node-id", "instance-7"],
    });
    cleanup.defer(paired.stop);
    const { nodeId } = await operator.waitForNode(displayName, 240_000);
    await paired.stop();
    const theirs = connects().at(-1);
    const stored = rowsOfUpstream(stateDir);
    const identity = await product.cli(["node", "identity", "--json"]);
    expect(JSON.parse(identity.stdout)).toEqual({ deviceId: nodeId, publicKey: theirs.device.publicKey });

    // Nothing is approved from here on, and upstream's host is given no secret.
    const who = () =>
      operator.runOnNode(nodeId, ["/bin/sh", "-c", 'echo "$WHO"'], { approval: "never" }).then(
        ({ stdout }) => stdout.trim(),
        () => undefined,
      );
    const servedBy = (name) => waitFor(`a command in ${name}`, async () => (await who()) === name, 60_000);
    const ours = product.start("openclaw-mac", ["node", "run"], { env: { WHO: "our app" } });
    cleanup.defer(async () => void (await product.cli(["stop"])));
    await ours.waitForOutput(/Connected to Gateway/);
    await servedBy("our app");
    const { client, commands, auth } = connects().at(-1);
    expect([client.displayName, client.instanceId, commands]).toEqual([displayName, "instance-7", COMMANDS]);
    expect(auth).toEqual({ deviceToken: stored[1][0].token });
    expect(rowsOfUpstream(stateDir)).toEqual(stored);
    const { checks } = JSON.parse((await product.cli(["doctor", "--json"])).stdout);
    expect(checks.filter(({ fix }) => fix)).toEqual([]);
    for (const queue of ["device", "node"])
      expect(JSON.stringify((await operator.request(`${queue}.pair.list`)).pending)).not.toContain(nodeId);

    // A connection with the Gateway's secret must not replace the token that upstream's host holds.
    await ours.stop();
    const withSecret = product.start("openclaw-mac", ["node", "run"], {
      env: { OPENCLAW_GATEWAY_TOKEN: gateway.token },
    });
    await withSecret.waitForOutput(/Connected to Gateway/);
    expect(connects().at(-1).auth).toEqual({ token: gateway.token });
    const back = await startOpenClaw(stateDir, ["node", "run"], { env: { WHO: "upstream" } });
    cleanup.defer(back.stop);
    await waitFor(
      () => `its connection:\n${back.output()}`,
      () => back.output().includes("gateway connected"),
      240_000,
    );
    await servedBy("upstream");

    // The one that connected last gets the calls.
    await withSecret.stop();
    await product.start("openclaw-mac", ["node", "run"]).waitForOutput(/Connected to Gateway/);
    await servedBy("our app");
  }, 600_000);
});
