import { afterAll, beforeAll, expect, test } from "bun:test";
import { X509Certificate } from "node:crypto";
import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { parseTarget } from "../../src/commands/canvas/target.ts";
import { linuxCanvas } from "../../src/desktop/linux/canvas/canvas.ts";
import { clientOf, hostedUrl } from "../../src/node/client.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { SettingsFile } from "../../src/state/settings.ts";
import { recordingRelay } from "../node/support.ts";
import { type AppNode, nodeStatus, startAppNode } from "../support/app-node.ts";
import { DISPLAY_PROGRAMS, startDisplay, type TestDisplay } from "../support/display.ts";
import { freePort } from "../support/harness/upstream/environment.ts";
import { nodeErrorOf } from "../support/harness/upstream/operator.ts";
import { deferredCall } from "../support/harness/upstream/scripted-model.ts";
import { childrenOf, isRunning } from "../support/processes.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { SSH_PROGRAMS, type Sshd, startSshd } from "../support/sshd.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";
import { waitFor } from "../support/wait.ts";

const HOSTED = "/__openclaw__/canvas/documents/cv_test/index.html";

test.each([
  ["ws://127.0.0.1:5000", "http://10.0.0.1:18789/__openclaw__/cap/T/", "http://127.0.0.1:5000"],
  ["wss://gw.example/claw/", "http://127.0.0.1:18789/__openclaw__/cap/T", "https://gw.example/claw"],
])("a hosted path goes where the connection goes: %s", (gateway, surface, base) => {
  const { path, suffix } = parseTarget(`${HOSTED}?a#b`);
  expect(hostedUrl(gateway, surface, path + suffix)).toBe(`${base}/__openclaw__/cap/T${HOSTED}?a#b`);
});

describeWith([...DISPLAY_PROGRAMS, "chromium", "openssl", ...SSH_PROGRAMS], "the canvas", () => {
  let display: TestDisplay;
  let node: AppNode;
  let sshd: Sshd;
  let proxy: Bun.TCPSocketListener;
  let env: Record<string, string>;
  /** What Chromium tried to reach beyond loopback. The proxy forwards nothing. */
  const dialled: string[] = [];
  const browsers = () => childrenOf(node.app.pid).filter(({ command }) => command.includes("--remote-debugging-pipe"));

  beforeAll(async () => {
    display = await startDisplay();
    proxy = Bun.listen({
      hostname: "127.0.0.1",
      port: 0,
      socket: {
        data(socket, bytes) {
          dialled.push(String(bytes).split("\r")[0] ?? "");
          socket.end();
        },
      },
    });
    env = { ...display.env, all_proxy: `http://127.0.0.1:${proxy.port}` };
    sshd = await startSshd();
    node = await startAppNode({ env: { ...env, ...sshd.env } });
    writePrivateFile(
      join(node.gateway.stateDir, "canvas/documents/cv_test/index.html"),
      `<title>Hosted build</title><body style="font: 20px sans-serif; padding: 1em"><h1>Build passed</h1><p>From the Gateway.`,
    );
    const { hostDir } = node.product.profile;
    const outside = join(hostDir, "outside.js");
    writePrivateFile(outside, "seen.push('outside')");
    writePrivateFile(join(hostDir, "canvas/main/own script.js"), "seen.push('own')");
    symlinkSync(outside, join(hostDir, "canvas/main/link.js"));
    const scripts = ["own script.js", "link.js", "../../outside.js", "..%2f..%2foutside.js", `file://${outside}`];
    writePrivateFile(
      join(hostDir, "canvas/main/index.html"),
      `<script>seen = []</script>${scripts.map((src) => `<script src="${src}"></script>`).join("")}
       <script>document.title = "Local " + seen + " " + (++sessionStorage.loads || (sessionStorage.loads = 1))</script>`,
    );
  });
  afterAll(async () => {
    await node?.stop();
    await Promise.all([display?.stop(), sshd?.stop()]);
    proxy?.stop(true);
  });

  test.each([
    "https://127.0.0.1/",
    "file:///tmp/page.html",
    "//127.0.0.1/__openclaw__/canvas/",
    "/__openclaw__/canvassed",
    "/__openclaw__/canvas/../cap",
    "/__openclaw__/canvas/%252e%252E/x",
    "/__openclaw__/canvas/.\t./x",
    "/__openclaw__/canvas//x",
    "openclaw-canvas://main/a%2f..%2f..%2fb",
    "openclaw-canvas://me@main/",
    "openclaw-canvas://main/link.js",
    "openclaw-canvas://main/missing.html",
    7,
  ])("%j is refused, and opens nothing", async (url) => {
    expect(nodeErrorOf(await node.invoke("canvas.navigate", { url }).catch((e) => e))?.code).toBe("INVALID_REQUEST");
    expect(browsers()).toEqual([]);
  });

  test("upstream's CLI presents a document of the Gateway's, with no capability in argv", async () => {
    const place = ["--x", "200", "--y", "100", "--width", "600", "--height", "10"];
    const args = ["nodes", "canvas", "present", "--node", node.nodeId, "--target", HOSTED, ...place];
    expect(await node.gateway.cli(args)).toMatchObject({ exitCode: 0 });
    const window = await display.waitForWindow("^Hosted build$");
    await waitFor("its place", async () => Math.abs((await display.bounds(window)).x - 200) < 20);
    const { width, height } = await display.bounds(window);
    expect(width).toBeWithin(580, 620);
    expect(height).toBeWithin(320, 400);
    expect(browsers()).toHaveLength(1);
    expect(browsers()[0]?.command).not.toContain("/cap/");
  });

  test("the agent's canvas tool takes only a Mac, and its nodes tool shows a page here", async () => {
    writePrivateFile(join(node.product.profile.hostDir, "canvas/agent/index.html"), "<title>By the agent</title>");
    const invokeParamsJson = JSON.stringify({ url: "openclaw-canvas://agent" });
    const { results } = await node.model.runTurn(node.operator, [
      deferredCall("canvas", { action: "present", node: node.nodeId }),
      deferredCall("nodes", { action: "invoke", node: node.nodeId, invokeCommand: "canvas.present", invokeParamsJson }),
    ]);
    expect(results[0]).toContain("requires a connected macOS node");
    await display.waitForWindow("^By the agent$");
  });

  test("a local page reads its own folder alone, and stays loaded while hidden", async () => {
    await node.invoke("canvas.navigate", { url: "openclaw-canvas://main" });
    const window = await display.waitForWindow("^Local own 1$");
    await node.invoke("canvas.hide");
    await waitFor("it to hide", async () => (await display.findWindows("^Local")).length === 0);
    await node.invoke("canvas.present");
    expect(await display.waitForWindow("^Local own 1$")).toBe(window);
  });

  test("after the user closes the window, present brings the page back", async () => {
    await display.focus(await display.waitForWindow("^Local"));
    await display.xdotool("key", "alt+F4");
    await waitFor("it to close", async () => (await display.findWindows("^Local")).length === 0);
    await node.invoke("canvas.hide");
    await node.invoke("canvas.present");
    await display.waitForWindow("^Local own 1$");
  });

  test("a hosted document loads through an ssh tunnel", async () => {
    const { gateway, product } = node;
    const port = freePort();
    const page = "canvas/documents/cv_tunnel/index.html";
    writePrivateFile(join(gateway.stateDir, page), "<script>document.title = 'Port ' + location.port</script>");
    const ssh = ["--ssh-target", sshd.target, "--identity", sshd.identity, "--ssh-host-key-policy", "openssh"];
    const ports = ["--remote-port", String(gateway.port), "--local-port", String(port)];
    const set = await product.cli(["primary", "set", ...ssh, ...ports, "--token-stdin"], { stdin: gateway.token });
    expect(set).toMatchObject({ exitCode: 0 });
    await waitFor("the page, once the node has moved", async () => {
      await node.paired();
      await node.invoke("canvas.navigate", { url: `/__openclaw__/${page}` }).catch(() => {});
      return (await display.findWindows(`^Port ${port}$`)).length > 0;
    });
  });

  test("switching the canvas off takes its window away", async () => {
    await display.waitForWindow("^Port");
    await node.product.cli(["settings", "set", "canvas.enabled", "false"]);
    await waitFor("it to hide", async () => (await display.findWindows("^Port")).length === 0);
  });

  test("Chromium called nobody, and ends with the app", async () => {
    const pids = browsers().map(({ pid }) => pid);
    expect(pids).toHaveLength(1);
    await node.app.stop();
    await waitFor("Chromium to end", () => !pids.some(isRunning));
    expect(existsSync(join(node.product.profile.hostDir, "canvas-browser"))).toBe(false);
    expect(dialled).toEqual([]);
  });

  test("an approval that nobody announces brings one new hello, for the canvas's address", async () => {
    // A stand-in, since the real Gateway leaves one unannounced only in a race.
    using gateway = new StandInGateway();
    const hello = { ...gateway.replies.connect, server: { version: "2026.7.35", connId: "old" } };
    let hellos = 0;
    Object.defineProperty(gateway.replies, "connect", { get: () => ++hellos && hello });
    gateway.replies["node.describe"] = { approvalState: "pending-approval" };
    await using product = newProduct(env);
    const remote = { transport: "direct", url: `ws://127.0.0.1:${gateway.port}`, token: gateway.token };
    writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: { mode: "remote", remote } }));
    await product.startApp(["--attach-only"]);
    await waitFor("the request", async () => (await nodeStatus(product)).approveCommand);
    const before = hellos;
    gateway.replies["node.describe"] = { approvalState: "approved" };
    await waitFor("the node", async () => (await nodeStatus(product)).state === "connected");
    expect(hellos).toBe(before + 1);
  });

  // The relay makes each hello look like one from before an approval that the node was not told of.
  test("an approved node whose hello has no canvas address dials again", async () => {
    const relay = recordingRelay(node.gateway.url, { alter: (text) => text.replace('"pluginSurfaceUrls"', '"gone"') });
    using _ = { [Symbol.dispose]: relay.stop };
    const remote = { transport: "direct", url: `ws://127.0.0.1:${relay.port}`, token: node.gateway.token };
    await using other = await startAppNode({ env, config: { gateway: { mode: "remote", remote } } });
    await other.app.stop();
    relay.frames.length = 0;
    await other.product.startApp(["--attach-only"]);
    await other.paired();
    expect(relay.frames.filter(({ method, params }) => method === "connect" && params.role === "node")).toHaveLength(2);
  });

  // A TLS server stands in for a second Gateway, which would take long to start.
  test("a pinned self-signed certificate is accepted, and no other", async () => {
    const certify = async (name: string) => {
      const [key, cert] = [join(display.dir, `${name}.key`), join(display.dir, `${name}.pem`)];
      const request = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=gateway";
      await display.run(["openssl", ...request.split(" "), "-keyout", key, "-out", cert]);
      return { key: readFileSync(key, "utf8"), cert: readFileSync(cert, "utf8") };
    };
    const [tls, other] = [await certify("pinned"), await certify("other")];
    const page = () => new Response("<title>Pinned page</title>", { headers: { "content-type": "text/html" } });
    await using server = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: page });
    await using held = new AsyncDisposableStack();
    const { profile } = newProduct();
    const settings = new SettingsFile(profile).current;
    const canvas = linuxCanvas({ profile, settings, env: { ...display.fullEnv, ...env } }, held);
    const { signal } = new AbortController();
    const endpoint = {
      url: `wss://127.0.0.1:${server.port}`,
      tlsFingerprint: new X509Certificate(tls.cert).fingerprint256,
    };
    const request = async () => ({ pluginSurfaceUrls: { canvas: "https://gateway/__openclaw__/cap/T" } });
    const view = await clientOf({ hello: node.operator.connection.hello, request }, endpoint).hostedPage(
      HOSTED,
      signal,
    );
    await canvas?.show(view, signal);
    await display.waitForWindow("^Pinned page$");
    const refused = await canvas?.show({ ...view, tlsCertificate: other.cert }, signal).catch(String);
    expect(refused).toContain("did not load");
  });
});
