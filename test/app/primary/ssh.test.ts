import { afterEach, beforeEach, expect, test } from "bun:test";
import { copyFileSync } from "node:fs";
import { sharedGateway } from "../../support/gateway.ts";
import type { Product, Running } from "../../support/harness/product.ts";
import { freePort } from "../../support/harness/upstream/environment.ts";
import type { RealGateway } from "../../support/harness/upstream/gateway.ts";
import { childrenOf, isRunning } from "../../support/processes.ts";
import { newProduct } from "../../support/product.ts";
import { describeWith } from "../../support/programs.ts";
import { SSH_PROGRAMS, type Sshd, startSshd } from "../../support/sshd.ts";
import { waitFor } from "../../support/wait.ts";

describeWith(SSH_PROGRAMS, "the real Gateway as primary, through a real sshd", () => {
  let gateway: RealGateway;
  let sshd: Sshd;
  let product: Product;
  let app: Running;
  let localPort: number;

  beforeEach(async () => {
    ({ gateway } = await sharedGateway());
    sshd = await startSshd();
    product = newProduct(sshd.env);
    app = await product.startApp();
    localPort = freePort();
  });
  afterEach(() => Promise.all([product[Symbol.asyncDispose](), sshd.stop()]));

  async function primary(...args: string[]) {
    const flags = ["--json", "--no-launch", "--timeout", "60000"];
    const finished = await product.cli(["primary", ...args, ...flags], { stdin: gateway.token });
    expect(finished).toMatchObject({ exitCode: 0 });
    return JSON.parse(finished.stdout);
  }
  function setPrimary(...flags: string[]) {
    const ports = ["--remote-port", String(gateway.port), "--local-port", String(localPort)];
    return primary("set", "--ssh-target", sshd.target, ...ports, "--token-stdin", ...flags);
  }
  const untilConnected = () =>
    waitFor(
      () => `a connection:\n${app.output()}`,
      async () => {
        const status = await primary("show");
        return status.connection.state === "connected" && status;
      },
    );
  const tunnelsOf = ({ pid }: Running) => childrenOf(pid).filter(({ command }) => command.includes(" -L "));
  const degraded = (cause: string) => ({
    connection: { state: "degraded", error: expect.stringContaining(cause) },
    tunnel: { running: false },
  });

  test("each refusal names its fix, and the fix connects", async () => {
    sshd.forgetHostKey();
    sshd.configureClient("StrictHostKeyChecking accept-new");
    expect(await setPrimary()).toMatchObject(degraded("host key of 127.0.0.1 is not known"));
    expect(await setPrimary("--ssh-host-key-policy", "openssh")).toMatchObject(degraded("--identity"));
    // By now ssh has stored the host key.
    expect(await setPrimary("--ssh-host-key-policy", "strict", "--identity", sshd.identity)).toMatchObject({
      transport: "ssh",
      connection: { state: "connected", gatewayVersion: "2026.9.6" },
      tunnel: { running: true, localPort },
    });
    const [ssh, ...others] = tunnelsOf(app);
    expect(others).toEqual([]);
    expect(ssh.command + app.output()).not.toContain(gateway.token);

    await primary("clear");
    expect(isRunning(ssh.pid)).toBe(false);
  });

  test("a refused key costs one login, and reconnect tries again at once", async () => {
    const key = sshd.newKey("later");
    expect(await setPrimary("--identity", key)).toMatchObject(degraded("openclaw-mac primary reconnect"));
    copyFileSync(`${key}.pub`, `${sshd.dir}/authorized_keys`);
    expect((await primary("show")).connection.state).toBe("degraded");
    await primary("reconnect");
    await untilConnected();
    expect(sshd.output().match(/closed by authenticating user/g)).toHaveLength(1);
  });

  test("a dead ssh is replaced, and whoever holds the local port hears nothing", async () => {
    let visits = 0;
    const socket = { open: () => void visits++, data() {} };
    using _stranger = Bun.listen({ hostname: "127.0.0.1", port: localPort, socket });
    const { connection, tunnel } = await setPrimary("--identity", sshd.identity);
    expect(connection.state).toBe("connected");
    expect(tunnel.localPort).not.toBe(localPort);

    const [first] = tunnelsOf(app);
    process.kill(first.pid, "SIGKILL");
    await waitFor("another ssh", () => tunnelsOf(app).some(({ pid }) => pid !== first.pid));
    await untilConnected();
    expect(tunnelsOf(app)).toHaveLength(1);
    expect(visits).toBe(0);
  });

  test("ten crashes of the app leave one tunnel, on the same port, and a second copy starts none", async () => {
    await setPrimary("--identity", sshd.identity);
    for (let crash = 0; crash < 10; crash++) {
      // Every other crash comes as soon as ssh has started.
      const ssh = await waitFor("ssh", () => tunnelsOf(app)[0]);
      process.kill(app.pid, "SIGKILL");
      await app.exited;
      app = await product.startApp();
      await waitFor("the old ssh to end", () => !isRunning(ssh.pid));
      if (crash % 2 === 1) expect((await untilConnected()).tunnel).toEqual({ running: true, localPort });
    }
    const tunnels = tunnelsOf(app);
    const second = await product.start("OpenClaw", ["--headless", "--attach-only"]).finished();
    expect(second.exitCode).toBe(0);
    expect(tunnelsOf(app)).toEqual(tunnels);
    const everyProcess = Bun.spawnSync(["ps", "-Aww", "-o", "args="]).stdout.toString().split("\n");
    expect(everyProcess.filter((command) => command.includes(`${sshd.dir}/ssh_config`))).toHaveLength(1);
  });
});
