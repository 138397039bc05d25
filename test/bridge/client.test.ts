// Peekaboo.app and Claude.app cannot run here, so stand-ins with literal JSON take their sockets.
import { expect, test } from "bun:test";
import { chmodSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { bridgeSocketPath } from "../../src/bridge/protocol.ts";
import { newProduct } from "../support/product.ts";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const OK = '{"ok":{}}';
const REFUSED = '{"error":{"_0":{"code":"unauthorizedClient","message":"Bridge client is not authorized"}}}';
const MISMATCH = '{"error":{"_0":{"code":"versionMismatch","message":"Unsupported"}}}';
const WINDOW = '{"window_id":88,"title":"a\\u001b[2J\\nb","bounds":[[100,80],[640,480]],"isMinimized":false}';
const REPLIES = {
  click: OK,
  type: OK,
  hotkey: OK,
  focusWindow: OK,
  captureScreen: `{"capture":{"_0":{"imageData":"${PNG}","warning":null}}}`,
  captureArea: `{"capture":{"_0":{"imageData":"${PNG}"}}}`,
  captureWindow: `{"capture":{"_0":{"imageData":"${PNG}"}}}`,
  listApplications:
    '{"applications":{"_0":[{"processIdentifier":7,"name":"No\\u202etes","isActive":true,"isHidden":false,"windowCount":1}]}}',
  listWindows: `{"windows":{"_0":[${WINDOW}]}}`,
  getFocusedWindow: `{"window":{"_0":${WINDOW}}}`,
  inspectAccessibilityTree: `{"elementDetection":{"_0":{"snapshotId":"s1","screenshotPath":"","elements":{"links":[],
    "buttons":[{"id":"B1","type":"button","bounds":[[1,2],[3,4]],"isEnabled":false,"attributes":{},"label":"O\\tK"}]},
    "metadata":{"warnings":[],"windowContext":{"applicationName":"Notes","windowTitle":"List","windowID":88}}}}}`,
};

function setUp() {
  const product = newProduct();
  const servers = [];
  const socketOf = (app) =>
    app === "ours"
      ? bridgeSocketPath(product.profile, { "bridge.socket": null })
      : join(product.home, "Library/Application Support", app, "bridge.sock");
  /** A reply of null is never sent. */
  async function host(app, { newest = 12, enabled = Object.keys(REPLIES), ...replies } = {}) {
    const seen = { offered: [], requests: [], path: socketOf(app) };
    const greet = (minor) =>
      `{"handshake":{"_0":{"negotiatedVersion":{"major":1,"minor":${minor}},"hostKind":"gui",
        "supportedOperations":${JSON.stringify(Object.keys(REPLIES))},"enabledOperations":${JSON.stringify(enabled)},
        "permissionTags":{"click":["accessibility"]}}}}`;
    const server = createServer({ allowHalfOpen: true }, (socket) => {
      let text = "";
      socket.on("error", () => {});
      socket.on("data", (chunk) => (text += chunk));
      socket.on("end", () => {
        const request = JSON.parse(text);
        const minor = request.handshake?._0.protocolVersion.minor;
        if (minor === undefined) seen.requests.push(request);
        else seen.offered.push(minor);
        const reply = { ...REPLIES, handshake: minor > newest ? MISMATCH : greet(minor), ...replies }[
          Object.keys(request)[0]
        ];
        if (reply !== null) socket.end(reply);
      });
    });
    mkdirSync(dirname(seen.path), { recursive: true, mode: 0o700 });
    await new Promise((resolve) => server.listen(seen.path, resolve));
    chmodSync(seen.path, 0o600);
    servers.push(server);
    return seen;
  }
  const bridge = (args, launch) => product.cli(["bridge", ...args], launch);
  return { product, host, bridge, [Symbol.dispose]: () => servers.map((server) => server.close()) };
}

test("status gives each host's reason, in order, and negotiates downward", async () => {
  using world = setUp();
  await world.host("Peekaboo", { handshake: REFUSED });
  const claude = await world.host("Claude", { newest: 9 });
  await world.host("ours", { handshake: REFUSED });
  await world.host("OpenClaw");
  const { stdout, exitCode } = await world.bridge(["status", "--json"]);
  const hosts = JSON.parse(stdout);
  expect(hosts.map(({ name, state, protocol, code }) => [name, state, protocol ?? code])).toEqual([
    ["Peekaboo.app", "passed-over", "unauthorized_client"],
    ["Claude.app", "taken", "1.9"],
    ["OpenClaw.app", "passed-over", "unauthorized_client"],
    ["OpenClaw.app (upstream)", "standby", "1.12"],
    ["local", "passed-over", "unreachable"],
  ]);
  expect(hosts.map(({ reason }) => reason.includes("settings set bridge.allowOwnCli true")).indexOf(true)).toBe(2);
  expect([exitCode, claude.offered]).toEqual([0, [12, 11, 10, 9]]);
});

test("a host is passed over for its version, its silence, its garbage or a missing permission", async () => {
  using world = setUp();
  const old = await world.host("Peekaboo", { newest: -1 });
  await world.host("Claude", { handshake: "<html>" });
  await world.host("ours", { handshake: "" });
  const barred = await world.host("OpenClaw", { enabled: [] });
  const { stderr, exitCode } = await world.bridge(["click", "1,2"]);
  expect(stderr.split("\n").slice(1, 6)).toEqual([
    "  Peekaboo.app: It speaks no protocol from 1.0 to 1.12.",
    "  Claude.app: The host's reply is not understood. The message is not valid JSON.",
    expect.stringMatching(/^ {2}OpenClaw.app: .* without a reply\.$/),
    "  OpenClaw.app (upstream): It lacks the accessibility permission for click.",
    "  local: There is no display here. Set DISPLAY.",
  ]);
  expect([exitCode, old.offered.length, barred.requests]).toEqual([3, 13, []]);
});

test("a named socket has no fallback", async () => {
  using world = setUp();
  const [peekaboo, named] = [await world.host("Peekaboo"), await world.host("Other")];
  const at = (path) => world.bridge(["hotkey", "cmd+t"], { env: { PEEKABOO_BRIDGE_SOCKET: path } });
  expect((await at(named.path)).exitCode).toBe(0);
  expect((await at("~/absent.sock")).exitCode).toBe(2);
  expect((await world.bridge(["status", "--no-remote"])).exitCode).toBe(2);
  expect([named.requests.length, peekaboo.offered]).toEqual([1, []]);
});

test.each([
  ["", "reply_lost", true],
  [null, "deadline_passed", true],
  ['{"bool":{"_0":true}}', "invalid_response", true],
  ['{"error":{"_0":{"code":"timeout","message":"Late.","operationMayHaveCompleted":true}}}', "timeout", true],
  ['{"error":{"_0":{"code":"notFound","kind":"snapshotStale","message":"Old."}}}', "snapshot_stale", false],
])("a click answered with %p is sent once, to one host", async (click, code, uncertain) => {
  using world = setUp();
  const [first, second] = [await world.host("Peekaboo", { click }), await world.host("Claude")];
  const limit = click === null ? ["--timeout", "1000"] : [];
  const { stderr, exitCode } = await world.bridge(["click", "1,2", "--json", ...limit]);
  const { error } = JSON.parse(stderr);
  expect([exitCode, error.code, error.message.includes("may have taken effect")]).toEqual([3, code, uncertain]);
  expect([first.requests.length, second.offered]).toEqual([1, []]);
});

const SHOT = { visualizerMode: { screenshotFlash: {} }, scale: { logical1x: {} } };
const TYPED = { clearExisting: false, typingDelay: 0 };

test.each([
  [
    ["click", "(-10, 20)", "--double"],
    "click",
    { target: { kind: "coordinates", x: -10, y: 20 }, clickType: "double" },
  ],
  [["click", "--on", "B1", "--right"], "click", { target: { kind: "elementId", value: "B1" }, clickType: "right" }],
  [
    ["click", "Save", "--snapshot", "s1"],
    "click",
    { target: { kind: "query", value: "Save" }, clickType: "single", snapshotId: "s1" },
  ],
  [["type", "--on=T1", "--clear", "--", "-é"], "type", { ...TYPED, text: "-é", target: "T1", clearExisting: true }],
  [["type", "--stdin"], "type", { ...TYPED, text: "a\nb" }],
  [["hotkey", "--keys", "cmd,s", "--app", "Notes"], "hotkey", { keys: "cmd,s", holdDuration: 50 }],
  [["capture", "--out=.", "--screen", "1"], "captureScreen", { ...SHOT, displayIndex: 1 }],
  [["capture", "--out=.", "--window", "88"], "captureWindow", { ...SHOT, appIdentifier: "", windowId: 88 }],
  [["capture", "--out=.", "--area", "1,2,3,4"], "captureArea", { ...SHOT, rect: JSON.parse("[[1,2],[3,4]]") }],
  [["see", "--app", "PID:7"], "inspectAccessibilityTree", { windowContext: { applicationProcessId: 7 } }],
])("%j sends its request", async (args, operation, payload) => {
  using world = setUp();
  const host = await world.host("Peekaboo", { newest: 11 });
  expect(await world.bridge(args, { stdin: "\ufeffa\r\nb\r\n" })).toMatchObject({ exitCode: 0, stderr: "" });
  expect(host.requests.at(-1)).toEqual({ [operation]: { _0: payload } });
});

test("wrong usage reaches no host", async () => {
  using world = setUp();
  const host = await world.host("Peekaboo");
  const lines = [
    "click",
    "click 1,2 --on B1",
    "click 1,2 --double --right",
    "click --coords x",
    "type",
    "type a --stdin",
  ];
  lines.push("hotkey cmd+nope", "capture --area 1,2,0,4", "capture --app A --screen 0", "see --window x");
  for (const line of lines) expect([line, (await world.bridge(line.split(" "))).exitCode]).toEqual([line, 1]);
  expect(host.offered).toEqual([]);
});

test("other apps' text is escaped in tables", async () => {
  using world = setUp();
  await world.host("Peekaboo");
  const lastRow = async (name) => (await world.bridge([name])).stdout.split("\n").at(-2);
  expect(await lastRow("apps")).toBe("7\tNo\\u{202e}tes\t-\t1\tactive");
  expect(await lastRow("windows")).toBe("88\tNo\\u{202e}tes\t100,80,640,480\t-\ta\\u{1b}[2J\\nb");
  expect(await lastRow("see")).toBe("B1\tbutton\t1,2,3,4\tdisabled\tO\\tK\t");
});

test("a picture is private, has its name's format, and is not written through a link", async () => {
  using world = setUp();
  await world.host("Peekaboo");
  const [path, other] = ["shot.JPG", "other"].map((name) => join(world.product.home, name));
  writeFileSync(other, "kept", { mode: 0o644 });
  symlinkSync(other, path);
  expect((await world.bridge(["capture", "--path", "~/shot.JPG"])).stdout).toBe(`${path}\n`);
  expect([statSync(path).mode & 0o777, readFileSync(other, "utf8")]).toEqual([0o600, "kept"]);
  expect((await new Bun.Image(readFileSync(path)).metadata()).format).toBe("jpeg");
  const { stdout } = await world.bridge(["capture"], { env: { TMPDIR: world.product.home } });
  expect(statSync(dirname(stdout.trim())).mode & 0o777).toBe(0o700);
  expect((await world.bridge(["capture", "--out", "no/where.png"])).stderr).toContain("Cannot write");
});
