import { describe, expect, test } from "bun:test";
import { copyFileSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { infoPlist } from "../../packaging/info-plist.ts";
import { STOP_GRACE_MS } from "../../src/api/app-process.ts";
import { Service } from "../../src/service/service.ts";
import { binaryPath, Running } from "../support/harness/product.ts";
import { LINUX, linuxDescribe, linuxTest } from "../support/platform.ts";
import { setPolicy } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";
import { AWKWARD, parsePlist, parseUnit, refusingGateway, withManager } from "./support.ts";

const DOMAIN = `gui/${process.geteuid()}`;
const credentialsOf = (product) => join(product.profile.profileDir, "host/node-service.json");

describeWith(["python3"], "launchd", () => {
  test("install, install again and uninstall, with text kept as text", async () => {
    const product = withManager("launchctl");
    const state = join(product.home, "a & <b>");
    const args = [
      "install",
      "--node",
      "--profile=work",
      `--display-name=${AWKWARD}`,
      "--no-tls",
      "--commands=a",
      "--commands=b",
    ];
    const status = await product.service(args, { env: { OPENCLAW_STATE_DIR: "a & <b>", OTHER_KEY: "private" } });
    const label = "ai.openclaw.node.profile.work";
    const path = join(product.home, `Library/LaunchAgents/${label}.plist`);
    expect(status).toMatchObject({ manager: "launchd", label, path, state: "running", pid: 4242 });
    const plist = parsePlist(path);
    expect(plist).toMatchObject({ Label: label, RunAtLoad: true, KeepAlive: { SuccessfulExit: false } });
    expect(plist.ExitTimeOut * 1000).toBeGreaterThan(STOP_GRACE_MS);
    expect(plist.ProgramArguments).toEqual([
      ...[binaryPath("openclaw-mac"), "node", "run", "--service", "--profile=work", "--no-tls"],
      ...[`--display-name=${AWKWARD}`, "--commands=a", "--commands=b"],
    ]);
    expect(plist.EnvironmentVariables).toEqual({
      HOME: product.home,
      PATH: product.env.PATH,
      OPENCLAW_STATE_DIR: state,
    });
    expect(existsSync(dirname(plist.StandardErrorPath))).toBe(true);

    await product.service(args);
    expect((await product.service(["uninstall", "--node", "--profile=work"])).state).toBe("not-installed");
    const [enable, bootout] = ["enable", "bootout"].map((verb) => `${verb} ${DOMAIN}/${label}`);
    const bootstrap = `bootstrap ${DOMAIN} ${path}`;
    expect(product.changes()).toEqual([enable, bootstrap, enable, bootout, bootstrap, bootout]);
  });

  test("a program in a bundle is tied to that bundle's id", async () => {
    const product = withManager("launchctl");
    const contents = join(product.home, "OpenClaw.app/Contents");
    await Bun.write(join(contents, "Info.plist"), infoPlist({ BUNDLE_ID: "org.example.claw" }, "commit"));
    const program = join(contents, "MacOS/openclaw-mac");
    mkdirSync(dirname(program));
    copyFileSync(binaryPath("openclaw-mac"), program);
    const { stdout } = await new Running([program, "service", "install", "--node", "--json"], product).finished();
    expect(parsePlist(JSON.parse(stdout).path).AssociatedBundleIdentifiers).toEqual(["org.example.claw"]);
  });

  test("a Homebrew program is named by its lasting link", async () => {
    const product = withManager("launchctl");
    const keg = join(product.home, "Cellar/openclaw-mac/1.2.3");
    for (const dir of [join(keg, "bin"), join(product.home, "opt")]) mkdirSync(dir, { recursive: true });
    copyFileSync(binaryPath("openclaw-mac"), join(keg, "bin/openclaw-mac"));
    symlinkSync(keg, join(product.home, "opt/openclaw-mac"));
    const argv = [join(keg, "bin/openclaw-mac"), "service", "install", "--node", "--json"];
    const { stdout } = await new Running(argv, { env: product.env }).finished();
    const [program] = parsePlist(JSON.parse(stdout).path).ProgramArguments;
    expect(program).toBe(join(product.home, "opt/openclaw-mac/bin/openclaw-mac"));
  });
});

describeWith(["systemd-analyze"], "systemd", () => {
  /** Its dump shows the unit as systemd understood it. */
  function verify(path: string, level: string) {
    const env = { PATH: process.env.PATH, HOME: scratchDir(), XDG_RUNTIME_DIR: scratchDir(), SYSTEMD_LOG_LEVEL: level };
    const { exitCode, stdout, stderr } = Bun.spawnSync(["systemd-analyze", "--user", "verify", path], { env });
    return { exitCode, printed: `${stdout}${stderr}` };
  }

  test("the node's unit is valid, keeps text as text, and its command line serves a Gateway", async () => {
    using gateway = new StandInGateway();
    const config = scratchDir();
    const product = withManager("systemctl", { XDG_CONFIG_HOME: config, OPENCLAW_CONFIG_PATH: join(config, AWKWARD) });
    await setPolicy(product, { defaults: { security: "full", ask: "off" } });
    const flags = [`--port=${gateway.port}`, "--exec-host=local", `--display-name=${AWKWARD}`];
    const { path } = await product.service(["install", "--node", ...flags], {
      env: { OPENCLAW_GATEWAY_TOKEN: "s3cret" },
    });
    expect(path).toBe(join(config, "systemd/user/ai.openclaw.node.service"));
    expect(product.changes()).toEqual(["reenable", "restart"].map((verb) => `--user ${verb} ai.openclaw.node.service`));
    expect(verify(path, "warning")).toEqual({ exitCode: 0, printed: "" });
    const understood = verify(path, "debug").printed;
    expect(understood).toContain(`OPENCLAW_CONFIG_PATH=${join(config, AWKWARD)}`);
    expect(understood).toContain("OOMPolicy: continue");

    const { argv, env } = parseUnit(path);
    expect(argv).toContain(`--display-name=${AWKWARD}`);
    const host = new Running(argv, { env });
    const answer = await gateway.invoke("system.run", { command: ["/usr/bin/printenv"] });
    expect(await host.stop()).toMatchObject({ exitCode: 0 });
    expect(answer.payload.stdout).toContain(`HOME=${product.home}`);
    expect(answer.payload.stdout + host.output()).not.toContain("s3cret");
  });

  test.each(["a b %h $HOME", `o'brien "x"`])("a program in the folder %s is found", async (folder) => {
    const product = withManager("systemctl");
    const program = join(product.home, folder, "openclaw-mac");
    mkdirSync(dirname(program));
    copyFileSync(binaryPath("openclaw-mac"), program);
    const { stdout } = await new Running([program, "service", "install", "--node", "--json"], {
      env: product.env,
    }).finished();
    const { path } = JSON.parse(stdout);
    expect(verify(path, "warning")).toEqual({ exitCode: 0, printed: "" });
    expect((await new Running([...parseUnit(path).argv, "--version"], {}).finished()).stdout).toStartWith(
      "openclaw-mac ",
    );
  });

  test.each([
    ["", "default.target"],
    ["1", "graphical-session.target"],
  ])("the app's unit is valid and starts the app (graphical session: %p)", async (GRAPHICAL, target) => {
    const product = withManager("systemctl", { GRAPHICAL });
    const { path } = await product.service(["install"]);
    expect(readFileSync(path, "utf8")).toContain(`WantedBy=${target}\n`);
    expect(verify(path, "warning")).toEqual({ exitCode: 0, printed: "" });
    const { argv, env } = parseUnit(path);
    const app = new Running(argv, { env });
    await app.waitForOutput(/ Ready\.$/m);
    expect(await app.stop()).toMatchObject({ exitCode: 0 });
  });
});

linuxDescribe("the node's secret", () => {
  const codeFor = (port) =>
    Buffer.from(JSON.stringify({ url: `ws://127.0.0.1:${port}`, bootstrapToken: "s3cret" })).toString("base64url");

  test.each([
    ["the environment", "token", () => [], { env: { OPENCLAW_GATEWAY_TOKEN: "s3cret" } }],
    ["a file", "token", () => ["--token-file=token"], {}],
    ["stdin", "password", () => ["--password-stdin"], { stdin: "s3cret\n" }],
    ["a setup code", "bootstrapToken", (port) => [`--pair=${codeFor(port)}`], {}],
  ])("from %s stays in a private file, and its refusal ends the service for good", async (_, kind, flags, launch) => {
    using gateway = refusingGateway();
    const product = withManager("systemctl");
    writeFileSync(join(product.home, "token"), "\ufeffs3cret\r\n");
    const { path } = await product.service(
      ["install", "--node", `--port=${gateway.port}`, ...flags(gateway.port)],
      launch,
    );
    expect(readFileSync(path, "utf8") + product.changes()).not.toMatch(new RegExp(`s3cret|${codeFor(gateway.port)}`));
    expect(statSync(credentialsOf(product)).mode & 0o777).toBe(0o600);

    const { argv, env } = parseUnit(path);
    const ended = await new Running(argv, { env }).finished();
    expect(gateway.shown).toEqual([{ [kind]: "s3cret" }]);
    expect(ended).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("The service stops") });
    await product.service(["uninstall", "--node"]);
    expect([path, credentialsOf(product)].filter(existsSync)).toEqual([]);
    expect(product.changes().slice(2)).toEqual([
      "--user disable --now ai.openclaw.node.service",
      "--user daemon-reload",
    ]);
  });

  test("does not follow a new installation", async () => {
    const product = withManager("systemctl");
    await product.service(["install", "--node", "--token-stdin"], { stdin: "s3cret" });
    expect(existsSync(credentialsOf(product))).toBe(true);
    await product.service(["install", "--node", "--port=1"]);
    expect(existsSync(credentialsOf(product))).toBe(false);
  });
});

describe.each(LINUX ? ["launchctl", "systemctl"] : ["launchctl"])("with %s", (program) => {
  test("a file that we did not write is never changed", async () => {
    const product = withManager(program);
    const { path } = await product.service(["status", "--node"]);
    await Bun.write(path, "upstream's");
    expect((await product.service(["status", "--node"])).state).toBe("foreign");
    for (const verb of ["install", "uninstall"]) {
      const result = await product.service([verb, "--node"], { env: { OPENCLAW_GATEWAY_TOKEN: "s3cret" } });
      expect(result).toMatchObject({ exitCode: 3, code: "foreign_service" });
    }
    expect([readFileSync(path, "utf8"), product.changes()]).toEqual(["upstream's", []]);
  });

  test("a manager that does not answer is named, and nothing is written", async () => {
    const product = withManager(program);
    const { path } = await product.service(["status", "--node"]);
    const result = await product.service(["install", "--node", "--token-stdin"], {
      env: { DOWN: "no bus" },
      stdin: "x",
    });
    expect(result).toMatchObject({ code: "no_service_manager", message: expect.stringMatching(/no bus.*Log in/) });
    expect([path, credentialsOf(product)].filter(existsSync)).toEqual([]);
  });

  linuxTest("the menu's switch starts and stops nothing", async () => {
    const product = withManager(program);
    const service = new Service("app", product.profile, product.env);
    const runner = process.execPath;
    process.execPath = binaryPath("OpenClaw");
    await service.install().finally(() => Object.assign(process, { execPath: runner }));
    expect(service.isInstalled()).toBe(true);
    await service.uninstall();
    expect(service.isInstalled()).toBe(false);
    expect(product.changes().join("\n")).not.toMatch(/boot|start|stop|--now/);
  });
});

test.each([[["--host=x"]], [["--node", "--port=0"]], [["--node", "--pair=x"]], [["--node", "--display-name=\x1b"]]])(
  "install %j is refused before anything changes",
  async (flags) => {
    const product = withManager("launchctl");
    expect((await product.service(["install", ...flags])).code).toMatch(/^(usage|invalid_setup_code)$/);
    expect([product.changes(), existsSync(join(product.home, "Library/LaunchAgents"))]).toEqual([[], false]);
  },
);

linuxTest("with no service manager it says what to run instead", async () => {
  const result = await withManager("systemctl").service(["install"], { env: { PATH: scratchDir() } });
  expect(result).toMatchObject({ code: "no_service_manager", message: expect.stringContaining("openclaw-mac daemon") });
});
