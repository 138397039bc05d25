import { expect } from "bun:test";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { nodeStatus } from "../../support/app-node.ts";
import { binaryPath } from "../../support/harness/product.ts";
import { setupUpstream } from "../../support/harness/setup-upstream.ts";
import { freePort, offlineEnvironment } from "../../support/harness/upstream/environment.ts";
import { OFFLINE_CONFIG } from "../../support/harness/upstream/gateway.ts";
import { Operator } from "../../support/harness/upstream/operator.ts";
import { linuxTest } from "../../support/platform.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";
import { script } from "../primary/support.ts";

// A Mac would have the real launchd run the Gateway.
linuxTest(
  "on a real Gateway that it hosts, the app approves itself and nobody else, and names a dropped command",
  async () => {
    const { node, packageDir } = await setupUpstream();
    await using host = newProduct();
    const { stateDir, configPath } = host.profile;
    const [port, token] = [freePort(), crypto.randomUUID()];
    const url = `ws://127.0.0.1:${port}`;
    const offline = Object.entries(offlineEnvironment(node, stateDir, port)).map(
      ([name, value]) => `'${name}=${value}'`,
    );
    const openclaw = script(`exec env -i ${offline.join(" ")} '${node}' '${packageDir}/openclaw.mjs' "$@"`);
    const nodes = { pairing: { sshVerify: false, autoApproveLocal: false }, commands: { deny: ["system.which"] } };
    const gateway = { port, auth: { mode: "token", token }, controlUi: { enabled: false }, nodes };
    const logging = { file: join(stateDir, "gateway.log") };
    writePrivateFile(configPath, JSON.stringify({ ...OFFLINE_CONFIG, gateway, logging }));
    await host.cli(["settings", "set", "gateway.command", openclaw]);
    const app = await host.startApp(["--headless"]);
    const setup = await host.cli(["setup", "--yes", "--no-service", "--timeout", "150000"]);
    expect(setup).toMatchObject({
      exitCode: 0,
      stdout: expect.stringMatching(/on this computer.*ran here\.\s+Ready\./s),
    });
    const served = async () => (await nodeStatus(host)).state === "connected";
    await waitFor(() => app.output(), served, 100_000);
    expect(await nodeStatus(host)).toMatchObject({
      dropped: ["system.which"],
      advice: [expect.stringContaining("gateway.nodes.commands.allow")],
    });

    expect((await host.cli(["doctor"])).stdout).toMatch(/^warning\tcommands\t.*system\.which.*\n.*commands\.allow/m);

    await using guest = newProduct();
    const guestApp = await guest.startApp();
    await guest.cli(["primary", "set", "--direct-url", url, "--token-stdin"], { stdin: token });
    await guestApp.waitForOutput(/Primary: Waiting for pairing/);
    const operator = await Operator.connect({ url }, token);
    try {
      // Forgotten, the host's node has to approve itself again, this time with the guest ahead of it in the queue.
      const { id } = await nodeStatus(host);
      await operator.request("device.pair.remove", { deviceId: id });
      await waitFor("the host to be forgotten", async () => !(await served()));
      await waitFor(() => app.output(), served, 60_000);
      const { pending, paired } = await operator.request("device.pair.list");
      expect(paired.map(({ deviceId }) => deviceId)).toEqual([id]);
      expect(pending).toHaveLength(1);
      expect(await nodeStatus(guest)).toMatchObject({
        state: "pairing",
        approveCommand: `openclaw devices approve ${pending[0].requestId}`,
      });

      // The guest is approved as an operator, then as a node, and only then do its commands come up.
      await operator.request("device.pair.approve", { requestId: pending[0].requestId });
      const [, requestId] = await guestApp.waitForOutput(/Node: Waiting for pairing.* approve (\S+)/);
      await operator.request("device.pair.approve", { requestId });
      const [, commandsRequest] = await guestApp.waitForOutput(/openclaw nodes approve (\S+)/);
      await operator.request("node.pair.approve", { requestId: commandsRequest });

      // Started where it can ask its owner, its operator wants more scopes. The node serves meanwhile.
      await guestApp.stop();
      const inTerminal = { env: guest.env, cwd: guest.home, terminal: {} };
      await using _again = Bun.spawn([binaryPath("OpenClaw"), "--headless", "--attach-only"], inTerminal);
      const { id: guestId, approveCommand } = await waitFor("the node to serve while a request waits", async () => {
        const status = await nodeStatus(guest).catch(() => undefined);
        return status?.state === "connected" && status.approveCommand && status;
      });
      const upgrade = approveCommand.replace("openclaw devices approve ", "");
      const ran = () =>
        operator.runOnNode(guestId, ["/bin/echo", "online"], { approval: "allow-once" }).catch(() => {});
      expect(await waitFor("a command to run", ran)).toMatchObject({ stdout: "online\n" });
      expect((await operator.request("device.pair.list")).pending).toMatchObject([
        { requestId: upgrade, role: "operator" },
      ]);
    } finally {
      operator.close();
    }
  },
  240_000,
);
