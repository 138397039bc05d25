// What a provisioning script does on a new machine, with only the CLI. Cloudflare's side is a stand-in.
import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { UPSTREAM_VERSION } from "../../src/base/version.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { script } from "../app/primary/support.ts";
import { StandInAccess, sharedProxiedGateway } from "../support/access.ts";
import { sharedGateway } from "../support/gateway.ts";
import { setupUpstream } from "../support/harness/setup-upstream.ts";
import { freePort, offlineEnvironment } from "../support/harness/upstream/environment.ts";
import { OFFLINE_CONFIG } from "../support/harness/upstream/gateway.ts";
import { childrenOf, isRunning } from "../support/processes.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { SSH_PROGRAMS, startSshd } from "../support/sshd.ts";
import { waitFor } from "../support/wait.ts";

const CONNECTED = { state: "connected", gatewayVersion: UPSTREAM_VERSION };

const descendantsOf = (pid: number) => childrenOf(pid).flatMap((child) => [child, ...descendantsOf(child.pid)]);
const listeningPids = () =>
  [
    ...Bun.spawnSync(["ss", "-Hlntup"])
      .stdout.toString()
      .matchAll(/pid=(\d+)/g),
  ].map(([, pid]) => Number(pid));

describeWith([...SSH_PROGRAMS, "openssl", "ip"], "a provisioning script", () => {
  test("takes the primary through every mode and saves Gateways of every kind, leaking no secret", async () => {
    const [{ gateway }, proxied, { node, packageDir }] = await Promise.all([
      sharedGateway(),
      sharedProxiedGateway(),
      setupUpstream(),
    ]);
    await using sshd = await startSshd();
    using access = new StandInAccess(proxied.url);
    const product = newProduct({ ...access.env, PATH: `${access.cloudflared.dir}:${sshd.env.PATH}` });
    const { stateDir, configPath, hostDir } = product.profile;
    const port = freePort();
    const offline = Object.entries(offlineEnvironment(node, stateDir, port)).map(
      ([name, value]) => `'${name}=${value}'`,
    );
    const openclaw = script(`exec env -i ${offline.join(" ")} '${node}' '${packageDir}/openclaw.mjs' "$@"`);
    const config = { ...OFFLINE_CONFIG, gateway: { port, controlUi: { enabled: false } } };
    writePrivateFile(configPath, `// My own note.\n${JSON.stringify(config, null, 2)}\n`);
    writeFileSync(join(product.home, "token"), `\ufeff${gateway.token}\r\n`);

    // The first call starts the app.
    const app = Number((await product.cli(["exec", "--", "sh", "-c", "echo $PPID"])).stdout);
    expect(app).toBeGreaterThan(1);
    const seen: string[] = [];
    const cli = async (args: string[], stdin?: string) => {
      const { exitCode, stdout, stderr } = await product.cli([...args, "--json", "--timeout", "100000"], { stdin });
      seen.push(
        stdout,
        stderr,
        (await product.cli(["status"])).stdout,
        ...descendantsOf(app).map(({ command }) => command),
      );
      expect(listeningPids()).not.toContain(app);
      expect({ exitCode, stderr }).toMatchObject({ exitCode: 0 });
      return JSON.parse(stdout);
    };
    try {
      await product.cli(["settings", "set", "gateway.command", openclaw]);
      expect(await cli(["primary", "set", "--local"])).toMatchObject({ mode: "local", connection: CONNECTED });
      const localToken = Bun.JSON5.parse(readFileSync(configPath, "utf8")).gateway.auth.token;
      const hosted = descendantsOf(app).filter(({ pid }) => listeningPids().includes(pid));
      expect(hosted).not.toEqual([]);

      const direct = ["primary", "set", "--direct-url", gateway.url];
      expect((await cli([...direct, "--token-stdin"], "a-wrong-token")).connection.state).toBe("degraded");
      expect(await cli([...direct, "--token-file", "token"])).toMatchObject({
        transport: "direct",
        connection: CONNECTED,
      });
      await waitFor("the local Gateway to stop", () => !hosted.some(({ pid }) => isRunning(pid)));

      const tunnel = ["--ssh-target", sshd.target, "--identity", sshd.identity, "--remote-port", String(gateway.port)];
      expect(await cli(["primary", "set", ...tunnel, "--token-file", "~/token"])).toMatchObject({
        transport: "ssh",
        tunnel: { running: true },
        connection: CONNECTED,
      });
      expect(await cli(["primary", "clear"])).toMatchObject({ mode: "unconfigured", tunnel: { running: false } });
      expect(readFileSync(configPath, "utf8")).toStartWith("// My own note.\n");
      expect(readFileSync(configPath, "utf8")).not.toContain(gateway.token);

      const entries = [
        ["browser", access.url, "--browser"],
        ["password", proxied.url, "--password-stdin", proxied.password],
        ["token", gateway.url, "--token-stdin", gateway.token],
      ];
      for (const [auth, url, flag, secret] of entries)
        expect(await cli(["gateway", "add", auth, "--url", url, flag], secret)).toMatchObject({
          auth,
          connection: CONNECTED,
        });
      expect(await cli(["gateway", "list"])).toMatchObject(
        entries.map(([name]) => ({ name, connection: { state: "connected" } })),
      );
      for (const [name] of entries) {
        expect(await cli(["gateway", "reconnect", name])).toMatchObject({ connection: CONNECTED });
        expect(await cli(["gateway", "remove", name, "--yes"])).toMatchObject({ removed: true });
      }
      expect(await cli(["gateway", "list"])).toEqual([]);

      seen.push(readFileSync(join(hostDir, "app.log"), "utf8"));
      expect(seen.join("\n")).toContain("ExitOnForwardFailure");
      const controlToken = readFileSync(join(stateDir, "mac-control.token"), "utf8");
      for (const secret of [
        localToken,
        "a-wrong-token",
        gateway.token,
        proxied.password,
        controlToken,
        ...access.tokens,
      ])
        expect(seen.filter((text) => text.includes(secret))).toEqual([]);
    } finally {
      process.kill(app);
      await waitFor("the app to stop", () => !isRunning(app));
    }
  }, 300_000);
});
