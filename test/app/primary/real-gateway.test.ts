import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { sharedGateway } from "../../support/gateway.ts";
import { setupUpstream } from "../../support/harness/setup-upstream.ts";
import { freePort, offlineEnvironment } from "../../support/harness/upstream/environment.ts";
import { mergeConfig, OFFLINE_CONFIG } from "../../support/harness/upstream/gateway.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { describeWith } from "../../support/programs.ts";
import { scratchDir } from "../../support/scratch.ts";
import { SSH_PROGRAMS, startSshd } from "../../support/sshd.ts";
import { waitFor } from "../../support/wait.ts";
import { newPrimary, recordingGateway, script } from "./support.ts";

const CONNECTED = { state: "connected", gatewayVersion: "2026.9.6" } as const;

test("a wrong token is the outcome of set, and is not quoted", async () => {
  const { gateway } = await sharedGateway();
  await using app = newPrimary();
  const refused = await app.set({ transport: "direct", url: gateway.url, token: "not-the-token" });
  expect(refused.connection).toEqual({ state: "degraded", error: expect.stringContaining("refused the token") });
  expect(JSON.stringify(refused)).not.toContain("not-the-token");
  expect((await app.set({ transport: "direct", url: gateway.url, token: gateway.token })).connection).toEqual(
    CONNECTED,
  );
  app.primary.setApprover(true);
  await app.until("connected");
  expect(await app.primary.connection?.request("exec.approval.list")).toBeArray();
});

describeWith(SSH_PROGRAMS, "through ssh", () => {
  test("connects, replaces a dead ssh, and keeps a device token from the next Gateway on the same port", async () => {
    const { gateway } = await sharedGateway();
    await using sshd = await startSshd();
    await using app = newPrimary({ env: sshd.env });
    const localPort = freePort();
    const ssh = { transport: "ssh", sshTarget: sshd.target };
    const first = { remotePort: gateway.port, localPort, identityPath: sshd.identity, token: gateway.token };
    expect(await app.set({ ...ssh, ...first })).toEqual({
      mode: "remote",
      transport: "ssh",
      url: `ws://127.0.0.1:${localPort}`,
      sshTarget: sshd.target,
      remotePort: gateway.port,
      tunnel: { running: true, localPort },
      connection: CONNECTED,
    });
    const tunnels = () => childrenOf(process.pid).filter(({ command }) => command.includes(`:${localPort}:`));
    const lost = app.primary.connection;
    process.kill(tunnels()[0].pid, "SIGKILL");
    await lost?.closed;
    await waitFor("a new connection", () => app.primary.connection);

    expect((await app.set(ssh)).connection).toEqual(CONNECTED);
    expect(app.primary.connection?.hello.auth?.method).toBe("device-token");
    using other = recordingGateway();
    expect((await app.set({ ...ssh, remotePort: other.port })).tunnel.localPort).toBe(localPort);
    expect(other.connects.map(({ auth }) => auth)).toEqual([{}]);
    await app.primary.clear();
    expect(tunnels()).toEqual([]);
  });
});

test("hosts the real Gateway: with TLS and a new token, after a crash with a password, and beside a remote", async () => {
  const { node, packageDir } = await setupUpstream();
  const [home, port] = [scratchDir(), freePort()];
  const stateDir = join(home, ".openclaw");
  const offline = Object.entries(offlineEnvironment(node, stateDir, port)).map(([name, value]) => `'${name}=${value}'`);
  const command = script(`echo $$ >pid; exec env -i ${offline.join(" ")} '${node}' '${packageDir}/openclaw.mjs' "$@"`);
  const pid = () => Number(readFileSync(join(home, "pid"), "utf8"));
  const gateway = {
    port,
    tls: { enabled: true },
    controlUi: { enabled: false },
    nodes: { pairing: { sshVerify: false } },
  };
  const config = { ...OFFLINE_CONFIG, gateway, logging: { file: join(stateDir, "gateway.log") } };
  await using app = newPrimary({ home, config, settings: { "gateway.command": command }, attachOnly: false });
  await app.set({ mode: "local" });
  expect(await app.until("connected")).toMatchObject({ url: `wss://127.0.0.1:${port}`, connection: CONNECTED });
  expect(app.config().gateway.auth).toEqual({ mode: "token", token: expect.stringMatching(/^[0-9a-f]{48}$/) });
  expect(app.primary.hostsGateway).toBe(true);

  process.kill(pid(), "SIGKILL");
  const auth = { mode: "password", password: "a long pass phrase" };
  app.write(mergeConfig(app.config(), { gateway: { auth, nodes: { pairing: { autoApproveLocal: false } } } }));
  await app.until("connected");
  expect(app.primary.connection?.hello.auth?.method).toBe("password");

  const { endpoint } = await app.primary.route(new AbortController().signal);
  await using stranger = newPrimary();
  const request = { transport: "direct", url: endpoint.url, password: auth.password };
  expect((await stranger.set(request)).connection.error).toMatch(/self-signed/);
  const { connection } = await stranger.set({ ...request, tlsFingerprint: endpoint.tlsFingerprint });
  expect(connection.error).toMatch(/openclaw devices approve [\w-]{8,}$/);

  using remote = recordingGateway();
  const hosted = pid();
  await app.state.settings.set("gateway.hostWithRemote", true);
  await app.set({ transport: "direct", url: remote.url });
  await waitFor("the hosted entry", () => app.primary.hostedEntry()?.connection.state === "connected");
  expect(app.primary.hostedEntry()).toMatchObject({ id: "local", auth: "password", connection: CONNECTED });
  expect(app.primary.localGatewayStatus()).toEqual({ hosting: true, port, running: true });
  expect(isRunning(hosted)).toBe(true);
  await app.state.settings.set("gateway.hostWithRemote", false);
  await waitFor("the Gateway to stop", () => !isRunning(hosted));
  expect(app.primary.localGatewayStatus()).toEqual({ hosting: false, port, running: false });
}, 240_000);
