import { describe, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { storedCredentials, withCredentials } from "../../../src/service/credentials.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { AWKWARD, parseUnit, refusingGateway, withManager } from "../../service/support.ts";
import { binaryPath, Running } from "../../support/harness/product.ts";
import { linuxDescribe } from "../../support/platform.ts";

async function node(product, ...args: string[]) {
  const { exitCode, stdout } = await product.cli(["node", ...args, "--json"]);
  return { exitCode, ...JSON.parse(stdout) };
}

const MANAGERS = [
  ["launchctl", "Library/LaunchAgents/ai.openclaw.node.plist", "LaunchAgent", "loaded", "not loaded"],
  ["systemctl", ".config/systemd/user/openclaw-node.service", "systemd", "enabled", "disabled"],
];

describe.each(MANAGERS.slice(0, process.platform === "linux" ? 2 : 1))(
  "with %s",
  (program, theirs, label, loadedText, notLoadedText) => {
    test("the service's whole life, in upstream's JSON", async () => {
      const product = withManager(program);
      const words = { label, loadedText, notLoadedText };
      expect(await node(product, "start")).toMatchObject({
        exitCode: 1,
        action: "start",
        ok: false,
        hintItems: [{ kind: "install" }],
      });
      expect(await node(product, "stop")).toMatchObject({ exitCode: 0, ok: true, result: "not-loaded" });
      expect(product.changes()).toEqual([]);

      const installed = await node(
        product,
        "install",
        "--host=box.local",
        `--display-name=${AWKWARD}`,
        "--runtime=bun",
      );
      expect(installed).toMatchObject({
        action: "install",
        ok: true,
        result: "installed",
        service: { ...words, loaded: true },
      });
      expect(installed.warnings).toContainEqual(expect.stringContaining("--runtime has no effect"));
      expect((await node(product, "install", "--port=1")).result).toBe("already-installed");
      const { command, runtime } = (await node(product, "status")).service;
      expect(runtime).toEqual({ status: "running", pid: 4242 });
      expect(command.programArguments).toEqual([
        ...[binaryPath("openclaw-mac"), "node", "run", "--service", "--profile=default"],
        ...["--host=box.local", `--display-name=${AWKWARD}`],
      ]);

      const steps = [];
      for (const verb of ["start", "stop", "start", "restart", "uninstall"])
        steps.push([(await node(product, verb)).result, (await product.service(["status", "--node"])).state]);
      expect(steps).toEqual([
        ["already-running", "running"],
        ["stopped", "stopped"],
        ["started", "running"],
        ["restarted", "running"],
        ["uninstalled", "not-installed"],
      ]);
      const absent = { ...words, loaded: false, command: null, runtime: { status: "stopped", missingUnit: true } };
      expect(await node(product, "status")).toEqual({ exitCode: 0, service: absent });
    });

    test("upstream's service is named, and never touched", async () => {
      const product = withManager(program);
      writePrivateFile(join(product.home, theirs), "upstream's");
      const advice = expect.stringContaining("openclaw node uninstall");
      for (const verb of ["status", "stop"]) expect((await node(product, verb)).warnings).toEqual([advice]);
      expect(await node(product, "restart")).toMatchObject({ exitCode: 1, error: advice });
      expect((await node(product, "status", "--profile=other")).warnings).toBeUndefined();
      expect(product.changes()).toEqual([]);
    });
  },
);

linuxDescribe("under systemd", () => {
  test("a reinstall keeps the address, and a run elsewhere does not take the service's secret along", async () => {
    using own = refusingGateway();
    using other = refusingGateway();
    const product = withManager("systemctl");
    await node(product, "install", `--port=${own.port}`);
    const env = { OPENCLAW_GATEWAY_TOKEN: "s3cret" };
    await product.cli(["node", "install", "--force", "--exec-host=app"], { env });
    await product.cli(["node", "run", "--exec-host=app", `--port=${other.port}`]);
    const unit = parseUnit((await product.service(["status", "--node"])).path);
    await new Running(unit.argv, unit).finished();
    expect([own.shown, other.shown]).toEqual([[{ token: "s3cret" }], [{}]]);
  });

  test("a join URL is exchanged once, and the secrets of the route stay out of the unit", async () => {
    const product = withManager("systemctl");
    const code = { url: "ws://127.0.0.1:1", bootstrapToken: "s3cret" };
    using joining = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json(code) });
    const env = { CF_ACCESS_CLIENT_ID: "s3cret-id", CF_ACCESS_CLIENT_SECRET: "s3cret" };
    await product.cli(["node", "install", `--pair=${joining.url}j/${"a".repeat(22)}`], { env });
    const stored = storedCredentials(product.profile);
    expect(JSON.parse(Buffer.from(stored.setupCode, "base64url").toString())).toEqual(code);
    expect(withCredentials({}, stored)).toEqual(env);
    expect(readFileSync((await product.service(["status", "--node"])).path, "utf8")).not.toContain("s3cret");
  });

  test("with a manager that does not answer, status and stop succeed as upstream's do, and install says why not", async () => {
    const product = withManager("systemctl", { DOWN: "no bus" });
    const why = expect.stringContaining("no bus");
    expect(await node(product, "status")).toMatchObject({
      exitCode: 0,
      service: { runtime: { status: "unknown", detail: why } },
    });
    expect(await node(product, "stop")).toMatchObject({ exitCode: 0, result: "not-loaded" });
    expect(await node(product, "install")).toEqual({ exitCode: 1, action: "install", ok: false, error: why });
  });

  test("a user who does not linger is told", async () => {
    const product = withManager("systemctl");
    writeFileSync(join(product.env.PATH, "loginctl"), "#!/bin/sh\necho Linger=no\n", { mode: 0o755 });
    expect((await node(product, "install", "--exec-host=local")).warnings).toEqual([
      expect.stringContaining("enable-linger"),
    ]);
  });
});
