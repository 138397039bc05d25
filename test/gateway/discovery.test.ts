import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { Announcements, MAX_GATEWAYS, SERVICE_NAME } from "../../src/gateway/discovery-records.ts";
import { KEYS, setupInTerminal } from "../setup/support.ts";
import { binaryPath, Running } from "../support/harness/product.ts";
import { setupUpstream } from "../support/harness/setup-upstream.ts";
import { freePort, offlineEnvironment } from "../support/harness/upstream/environment.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

/** A network namespace, as the prefix that runs a command in it. No packet leaves the ones that a test has made. */
type Machine = string[];

describeWith(["unshare", "nsenter", "ip"], "discover, on two machines joined by a virtual cable", () => {
  const env = { PATH: process.env.PATH, HOME: scratchDir() };
  const started: Running[] = [];
  let studio: Machine;
  let laptop: Machine;

  async function startUntilUp(argv: string[], variables: Record<string, string | undefined> = env) {
    const running = new Running(argv, { env: variables });
    started.push(running);
    await running.waitForOutput(/^up$/m);
    return running;
  }
  async function newMachine(unshare: string[]) {
    const { pid } = await startUntilUp([...unshare, "--net", "sh", "-c", "echo up; exec sleep 600"]);
    return { pid, enter: ["nsenter", `--target=${pid}`, "--user", "--net", "--preserve-credentials"] };
  }
  async function run(machine: Machine, ...argv: string[]) {
    const finished = await new Running([...machine, ...argv], { env }).finished();
    expect(finished).toMatchObject({ exitCode: 0 });
    return finished;
  }
  const discover = (machine: Machine, ...args: string[]) =>
    run(machine, binaryPath("openclaw-mac"), "discover", "--timeout", "300", ...args);
  const discoverJson = async (machine: Machine, ...args: string[]) =>
    JSON.parse((await discover(machine, "--json", ...args)).stdout);
  const untilFound = (machine: Machine, ...args: string[]) =>
    waitFor("an announcement", async () => {
      const result = await discoverJson(machine, ...args);
      return result.gateways[0]?.lanHost && result;
    });

  beforeAll(async () => {
    const first = await newMachine(["unshare", "--map-root-user"]);
    const second = await newMachine([...first.enter, "unshare"]);
    [studio, laptop] = [first.enter, second.enter];
    const ip = (machine: Machine, ...commands: string[]) =>
      run(machine, "sh", "-ec", commands.map((words) => `ip ${words}`).join("; "));
    await ip(studio, `link add name cable type veth peer name lan netns ${second.pid}`, "link set cable up");
    // The Gateway's announcer overlooks a veth interface, but not a bridge.
    await ip(studio, "link add name lan type bridge", "link set cable master lan");
    // There is no default route, so a question must be put on the interface itself.
    for (const [index, machine] of [studio, laptop].entries())
      await ip(machine, `address add 192.0.2.${index + 1}/24 dev lan`, "link set lo up", "link set lan up");
    await waitFor("a carrier", async () => (await ip(studio, "link show lan")).stdout.includes("state UP"));

    // The real Gateway's own announcer, without the rest of the Gateway.
    const { node, packageDir } = await setupUpstream();
    const announced = {
      machineDisplayName: "Büro Studio",
      gatewayPort: 18790,
      gatewayTlsEnabled: true,
      sshPort: 2222,
      tailnetDns: "studio.example.ts.net",
      cliPath: "/opt/a=b\n\x1b[2J/openclaw",
    };
    const script = `
      const { default: plugin } = await import(${JSON.stringify(join(packageDir, "dist/extensions/bonjour/index.js"))});
      plugin.register({
        logger: console,
        registerGatewayDiscoveryService: (service) =>
          service.advertise(${JSON.stringify(announced)}).then(() => console.log("up")),
      });`;
    await startUntilUp([...studio, node, "--input-type=module", "-e", script], {
      ...offlineEnvironment(node, scratchDir(), freePort()),
      PATH: env.PATH,
      OPENCLAW_DISABLE_BONJOUR: "0",
      OPENCLAW_MDNS_HOSTNAME: "studio",
    });
  });
  afterAll(() => Promise.all(started.map((running) => running.stop())));

  test("setup offers what is announced, and leaves the address for the owner to confirm", async () => {
    await untilFound(laptop);
    await using product = newProduct();
    await using setup = setupInTerminal(product, [], laptop);
    await setup.answer("Look on the local network", KEYS.up + KEYS.enter);
    await setup.answer("Büro Studio", KEYS.enter);
    await setup.answer("studio.example.ts.net:2222", KEYS.interrupt);
    expect(await setup.exited).toBe(3);
    expect(setup.screen()).toContain("Its SSH target");
  });

  test("it finds the other machine's Gateway", async () => {
    expect(await untilFound(laptop)).toEqual({
      status: "Searching…",
      timeoutMs: 300,
      includeLocal: false,
      count: 1,
      gateways: [
        {
          displayName: "Büro Studio",
          lanHost: "studio.local",
          tailnetDns: "studio.example.ts.net",
          sshPort: 2222,
          gatewayPort: 18790,
          gatewayTls: true,
          gatewayDirectReachable: false,
          cliPath: "/opt/a=b\n\x1b[2J/openclaw",
          stableID: "_openclaw-gw._tcp|local.|Büro Studio (OpenClaw)",
          debugID: "Büro Studio (OpenClaw)._openclaw-gw._tcp.local.",
          isLocal: false,
        },
      ],
    });
  });

  test("its text has upstream's labels, and shows control characters escaped", async () => {
    const text = await waitFor("an announcement", async () => {
      const { stdout } = await discover(laptop, "--unknown");
      return stdout.includes("studio.local") && stdout;
    });
    expect(text).toBe(`Gateway Discovery (mDNS)
Status: Searching…
Found 1 gateway(s) (local filtered)
- Büro Studio
  hosts: studio.example.ts.net, studio.local
  ssh: 2222
  gatewayPort: 18790
  gatewayTls: true
  gatewayDirectReachable: false
  cliPath: /opt/a=b\\n\\u{1b}[2J/openclaw
  isLocal: false
  stableID: _openclaw-gw._tcp|local.|Büro Studio (OpenClaw)
  debugID: Büro Studio (OpenClaw)._openclaw-gw._tcp.local.
`);
  });

  test("a machine's own Gateway is listed only on request", async () => {
    expect((await untilFound(studio, "--include-local")).gateways).toMatchObject([{ isLocal: true }]);
    const usualWindow = await discoverJson(studio, "--timeout", "soon");
    expect(usualWindow).toMatchObject({ status: "Searching…", timeoutMs: 2000, count: 0 });
  });

  test("with no network, or its port taken, it says so and still exits 0", async () => {
    const { enter: island } = await newMachine(["unshare", "--map-root-user"]);
    const failed = (code: string) => ({ status: expect.stringMatching(`^Failed: .*${code}`), gateways: [] });
    expect(await discoverJson(island, "--timeout", "60000")).toMatchObject(failed("No interface"));
    const holdPort = `require("node:dgram").createSocket("udp4").bind(5353, () => console.log("up"))`;
    await startUntilUp([...island, process.execPath, "-e", holdPort]);
    expect(await discoverJson(island, "--timeout", "60000")).toMatchObject(failed("EADDRINUSE"));
  });
});

const pointer = (name: string, ttl = 120) =>
  ({ type: "PTR", name: SERVICE_NAME, data: `${name}.${SERVICE_NAME}`, ttl }) as const;

test("records may come apart, in any letter case and with nonsense in them, and a goodbye withdraws them", () => {
  const announcements = new Announcements();
  const name = "v1.2  Mini (OpenClaw) (2)";
  announcements.add({ answers: [pointer(name), { ...pointer(""), data: "printer.local" }], additionals: [] }, false);
  expect(announcements.incomplete()).toEqual([`${name}.${SERVICE_NAME}`]);

  const data = ["GATEWAYTLS= Yes ", "gatewayTls=0", "sshPort=70000", "gatewayPort=1e3", "lanHost= ", "=", "cliPath"];
  announcements.add(
    { answers: [{ type: "TXT", name: `${name}.${SERVICE_NAME}`.toUpperCase(), data }], additionals: [] },
    false,
  );
  expect(announcements.incomplete()).toEqual([]);
  expect(announcements.gateways()).toEqual([
    {
      displayName: "v1.2 Mini",
      sshPort: 22,
      gatewayTls: true,
      gatewayDirectReachable: false,
      stableID: "_openclaw-gw._tcp|local.|v1.2 Mini (OpenClaw) (2)",
      debugID: `${name}.${SERVICE_NAME}.`,
      isLocal: false,
    },
  ]);

  announcements.add({ answers: [pointer(name, 0)], additionals: [] }, false);
  expect(announcements.gateways()).toEqual([]);
});

test("the list of Gateways is bounded", () => {
  const announcements = new Announcements();
  const answers = Array.from({ length: MAX_GATEWAYS + 1 }, (_, index) => pointer(`gateway ${index}`));
  announcements.add({ answers, additionals: [] }, false);
  expect(announcements.gateways()).toHaveLength(MAX_GATEWAYS);
});
