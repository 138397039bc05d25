// The compiled app and node host. The Gateway is a stand-in, so that no path policy of its own stops a call first.

import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import {
  chmodSync,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { callApp } from "../../../src/api/operation-client.ts";
import { setupUpstream } from "../../support/harness/setup-upstream.ts";
import { linuxTest } from "../../support/platform.ts";
import { newProduct, setPolicy } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { writeSettings } from "../../support/settings.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";
import { appInTerminal } from "../../support/terminal.ts";
import { waitFor } from "../../support/wait.ts";
import { afterPreflight, base64, call, plant, sha256, unpacked } from "./support.ts";

const SECRET = "made-up secret";
const MIB = 1024 * 1024;

/** Upstream's own framing, as the Gateway's end of a stream. `onMessage` gets null when the node is ready. */
async function streamed(gateway: StandInGateway, command: string, params: object, onMessage) {
  const dist = join((await setupUpstream()).packageDir, "dist");
  const { t: createEndpoint } = await import(
    join(
      dist,
      readdirSync(dist).find((name) => /^node-duplex-framing-.*js$/.test(name)),
    )
  );
  let invokeId: string;
  const endpoint = createEndpoint({
    requireReady: true,
    sendFrame: (frame) => gateway.input(invokeId, JSON.stringify(frame)),
    onReady: () => onMessage(null, endpoint.send),
  });
  endpoint.onMessage((message) => void onMessage(Buffer.from(message), endpoint.send));
  const bound = await afterPreflight(gateway, command, params);
  gateway.onProgress = (id, chunk) => {
    invokeId = id;
    endpoint.receive(chunk);
  };
  return call(gateway, command, bound);
}

describe.each(["app", "local"] as const)("with --exec-host %s", (execHost) => {
  const held = new AsyncDisposableStack();
  const gateway = held.use(new StandInGateway());
  const product = held.use(newProduct());
  const at = (name: string): string => `${product.home}/${name}`;
  const ask = (command: string, name: string, rest: object = {}) =>
    call(gateway, command, { path: name.startsWith("/") ? name : at(name), followSymlinks: true, ...rest });
  const write = (name: string, content: string | Uint8Array = "new", rest: object = {}) =>
    ask("file.write", name, { contentBase64: base64(content), overwrite: true, createParents: true, ...rest });
  const json = async (...args: string[]) => JSON.parse((await product.cli([...args, "--json"])).stdout);

  beforeAll(async () => {
    plant(product.home, {
      ".ssh/id_ed25519": SECRET,
      "code/mixed/.env": SECRET,
      "code/mixed/open": "open",
      "other/notes": "notes",
    });
    writeSettings(product.profile, { "sandbox.hidden": ["~/code/mixed/.env"] });
    symlinkSync(at(".ssh"), at("code/keys"));
    symlinkSync(at(".ssh/absent"), at("code/absent"));
    symlinkSync(at("other"), at("code/other"));
    linkSync(at(".ssh/id_ed25519"), at("code/mixed/twin"));
    linkSync(at("code/mixed/open"), at("code/mixed/open-too"));
    await product.cli(["folders", "allow", at("code")]);
    if (execHost === "app") await product.startApp();
    product.startNodeHost({ gateway, displayName: "files", execHost });
  });
  afterAll(() => held.disposeAsync());

  test("a hidden path gets one answer by every way, whether or not it exists", async () => {
    const ways = [
      ".ssh",
      ".ssh/id_ed25519",
      ".ssh/absent",
      "code/../.ssh/id_ed25519",
      "code/keys/id_ed25519",
      "code/absent",
    ];
    const kernel = ["/proc/self/environ", `/proc/self/root${at("other/notes")}`, "/dev/zero"];
    for (const name of [...ways, "code/mixed/.env", ".openclaw/host/settings.json5", ...kernel]) {
      const refusal = { ok: false, code: "PERMISSION_DENIED", message: expect.stringContaining("is hidden") };
      for (const command of ["file.fetch", "file.stat", "dir.list", "dir.fetch"])
        expect(await ask(command, name)).toEqual(refusal);
      expect(await write(name)).toEqual(refusal);
      expect((await ask("fs.listDir", name)).error.message).toContain("is hidden");
    }
    expect(readdirSync(at(".ssh"))).toEqual(["id_ed25519"]);
    expect((await ask("file.fetch", "code/mixed/twin")).ok).toBe(false);
    expect((await ask("file.stat", "code/mixed/twin")).code).toBe("PERMISSION_DENIED");
  });

  test("a listing and an archive leave out what is hidden, under any name", async () => {
    const names = async (command: string, name: string) =>
      (await ask(command, name)).entries.map((entry) => entry.name);
    expect(await names("dir.list", "code/mixed/")).toEqual(["open", "open-too"]);
    expect(await names("dir.list", "")).not.toContainAnyValues([".ssh", ".openclaw"]);
    expect(await names("fs.listDir", "code")).toEqual(["mixed", "other"]);
    expect((await ask("dir.fetch", "code/mixed", { preflightOnly: true })).entries).toEqual(["open", "open-too"]);
    const { tarBase64 } = await ask("dir.fetch", "code/mixed");
    expect(await unpacked(tarBase64, scratchDir())).toEqual({ open: "644 open", "open-too": "644 open" });
  });

  test("a write outside the allowed folders names the folder to ask for, and makes nothing", async () => {
    for (const name of ["other/notes", "other/a/b", "code/other/notes", "code/../other/notes"])
      expect(await write(name)).toMatchObject({
        code: "PERMISSION_DENIED",
        message: expect.stringContaining(`openclaw-mac folders allow ${at("other")}`),
      });
    expect((await write(".bashrc")).message).toContain("read-only");
    expect([readdirSync(at("other")), readFileSync(at("other/notes"), "utf8"), existsSync(at(".bashrc"))]).toEqual([
      ["notes"],
      "notes",
      false,
    ]);
  });

  test("a write through a hard link leaves the file's other name as it was", async () => {
    linkSync(at("other/notes"), at("code/notes"));
    expect((await write("code/notes")).ok).toBe(true);
    expect(readFileSync(at("other/notes"), "utf8")).toBe("notes");
  });

  test("writes keep the mode, are listed and audited, and can be undone", async () => {
    plant(product.home, { "code/run.sh": "old" });
    chmodSync(at("code/run.sh"), 0o750);
    await write("code/run.sh");
    await write("code/deep/er/file");
    expect([statSync(at("code/run.sh")).mode & 0o777, readFileSync(at("code/run.sh"), "utf8")]).toEqual([0o750, "new"]);
    const { changes } = await json("changes");
    expect(changes[1]).toMatchObject({
      command: `file.write ${at("code/run.sh")}`,
      changed: [at("code/run.sh")],
      added: [],
    });
    await json("undo");
    await json("undo");
    expect([existsSync(at("code/deep")), readFileSync(at("code/run.sh"), "utf8")]).toEqual([false, "old"]);

    await ask("file.fetch", "code/missing");
    await write(".ssh/config");
    await ask("file.stat", "code", { preflightOnly: true });
    const records = (await json("audit")).filter(({ kind }) => kind === "file").slice(-4, -1);
    const source = { origin: "node-host", peer: `Gateway 127.0.0.1:${gateway.port}` };
    expect(records).toMatchObject([
      { ...source, command: `file.write ${at("code/deep/er/file")}`, verdict: "allow", outcome: "done" },
      { ...source, command: `file.fetch ${at("code/missing")}`, verdict: "allow", outcome: "NOT_FOUND" },
      { ...source, command: `file.write ${at(".ssh/config")}`, verdict: "deny", outcome: "PERMISSION_DENIED" },
    ]);
  });

  test("what is swapped in after the preflight is refused", async () => {
    plant(product.home, { "code/swap/file": "first" });
    const path = at("code/swap/file");
    const reading = await afterPreflight(gateway, "file.fetch", { path });
    const writing = await afterPreflight(gateway, "file.write", { path, contentBase64: "", overwrite: true });
    renameSync(at("code/swap"), at("code/swapped"));
    plant(product.home, { "code/swap/file": "second" });
    expect((await call(gateway, "file.fetch", reading)).code).toBe("CANONICAL_PATH_CHANGED");
    expect((await call(gateway, "file.write", writing)).code).toBe("CANONICAL_PATH_CHANGED");
    expect(readFileSync(path, "utf8")).toBe("second");
  });

  test("a folder that keeps turning into a link to the keys never shows or changes them", async () => {
    const folder = scratchDir();
    plant(folder, { "plain/id_ed25519": "plain" });
    symlinkSync(at(".ssh"), join(folder, "link"));
    const swap = `for (;;) for (const name of ["plain", "link"]) { fs.renameSync(name, "it"); fs.renameSync("it", name); }`;
    await using swapper = Bun.spawn([process.execPath, "-e", swap], { cwd: folder });
    const path = join(folder, "it/id_ed25519");
    const seen = new Set();
    let rounds = 0;
    await waitFor("both to be met", async () => {
      const { base64: content, code } = await ask("file.fetch", path);
      seen.add(content ?? code);
      await write(path, "plain", { createParents: false });
      return ++rounds > 40 && seen.has("PERMISSION_DENIED") && seen.has("NOT_FOUND");
    });
    expect(swapper.exitCode).toBeNull();
    expect(seen).not.toContain(base64(SECRET));
    expect([readdirSync(at(".ssh")), readFileSync(at(".ssh/id_ed25519"), "utf8")]).toEqual([["id_ed25519"], SECRET]);
  });

  test("the largest file goes both ways, and one byte more is refused", async () => {
    const [path, content] = [join(scratchDir(), "large"), Buffer.alloc(16 * MIB, "0123456789")];
    expect(await write(path, content)).toMatchObject({ ok: true, sha256: sha256(content) });
    expect(sha256(Buffer.from((await ask("file.fetch", path, { maxBytes: 99 * MIB })).base64, "base64"))).toBe(
      sha256(content),
    );
    expect((await ask("file.fetch", path)).code).toBe("FILE_TOO_LARGE");
    expect((await write(path, Buffer.alloc(16 * MIB + 1))).code).toBe("FILE_TOO_LARGE");
  });

  test("a pipe and a tree beyond the limit are refused", async () => {
    const folder = scratchDir();
    await Bun.$`mkfifo ${folder}/pipe`;
    expect((await write(join(folder, "pipe"))).code).toBe("WRITE_ERROR");
    expect((await ask("dir.fetch", folder)).message).toContain(`${folder}/pipe`);
    const wide = scratchDir();
    for (let count = 0; count <= 5000; count++) writeFileSync(join(wide, String(count).padStart(4, "0")), "");
    expect((await ask("dir.fetch", wide)).code).toBe("TREE_TOO_LARGE");
    const { entries, nextPageToken } = await ask("dir.list", wide, { maxEntries: 9999 });
    expect([entries.map(({ name }) => Number(name)), nextPageToken]).toEqual([[...Array(5000).keys()], "5000"]);
  });

  test("a stream creates a whole file or none, replaces none, and fetches it again", async () => {
    const content = Buffer.alloc(MIB + 10_000, "stream");
    const upload = (name: string, digest = sha256(content)) => {
      const pieces = [content.subarray(0, MIB), content.subarray(MIB), Buffer.alloc(0)];
      const params = { path: at(name), sizeBytes: content.length, expectedSha256: digest, createParents: true };
      return streamed(gateway, "file.create", params, (_ack, send) => send(pieces.shift()));
    };
    const before = readdirSync(at("code"));
    expect((await upload("code/up/load", sha256("other"))).error.message).toContain("digest does not match");
    expect(readdirSync(at("code"))).toEqual(before);
    expect(await upload("code/up/load")).toMatchObject({ ok: true, status: "created", size: content.length });
    expect((await json("changes")).changes[0].added).toContain(at("code/up/load"));
    expect(await upload("code/run.sh")).toMatchObject({ ok: true, status: "exists" });
    expect(readFileSync(at("code/run.sh"), "utf8")).toBe("old");

    const chunks = [];
    const params = { path: at("code/up/load"), transport: "binary", maxBytes: content.length };
    const fetched = await streamed(gateway, "file.fetch", params, (chunk, send) => {
      if (chunk) chunks.push(chunk);
      return send(Buffer.from(chunk ? "ack" : "start"));
    });
    expect(fetched).toMatchObject({ ok: true, transport: "binary", size: content.length, sha256: sha256(content) });
    expect(Buffer.concat(chunks).equals(content)).toBe(true);
  });

  test("a pause ends an upload and leaves nothing of it; it and security deny refuse every command", async () => {
    const before = readdirSync(at("code"));
    const params = { path: at("code/slow"), sizeBytes: 2, expectedSha256: sha256("ab") };
    const upload = streamed(gateway, "file.create", params, (ack, send) => ack ?? send(Buffer.from("a")));
    await waitFor("its draft", () => readdirSync(at("code")).length > before.length);
    await product.cli(["pause"]);
    expect(readdirSync(at("code"))).toEqual(before);
    expect((await upload).error.message).toContain("paused");
    const refusals = async () => {
      const commands = ["file.fetch", "file.stat", "file.write", "file.create", "dir.list", "dir.fetch", "fs.listDir"];
      return new Set(await Array.fromAsync(commands, async (command) => (await ask(command, "code")).error?.message));
    };
    expect(await refusals()).toEqual(new Set(["SYSTEM_RUN_DENIED: the owner has paused OpenClaw on this machine"]));
    await product.cli(["resume"]);
    await setPolicy(product, { agents: { main: { security: "deny" } } });
    expect(await refusals()).toEqual(new Set(["SYSTEM_RUN_DISABLED: security=deny"]));
  });
});

test("a folder that cannot be recorded is not written to", async () => {
  await using product = newProduct();
  using gateway = new StandInGateway();
  plant(product.home, { "code/": "" });
  await product.cli(["folders", "allow", join(product.home, "code")]);
  plant(product.profile.hostDir, { undo: "in the store's way" });
  product.startNodeHost({ gateway, displayName: "files", execHost: "local" });
  const path = join(product.home, "code/new");
  expect((await call(gateway, "file.write", { path, contentBase64: "" })).message).toContain("has no checkpoint");
  expect(existsSync(path)).toBe(false);
});

test("the owner is asked about a folder once, and the answer decides the write", async () => {
  await using app = await appInTerminal({});
  using gateway = new StandInGateway();
  const { product } = app;
  plant(product.home, { "yes/.git/": "", "yes/src/": "", "no/": "" });
  product.startNodeHost({ gateway, displayName: "files" });
  const write = (name: string) => call(gateway, "file.write", { path: join(product.home, name), contentBase64: "" });

  const allowed = write("yes/src/a");
  expect(await app.answer("o")).toContain(`may not change ${product.home}/yes yet`);
  expect([(await allowed).ok, (await write("yes/b")).ok]).toEqual([true, true]);
  expect((await product.cli(["changes"])).stdout).toContain("yes/src/a");
  const refused = write("no/a");
  await app.answer("d");
  expect([(await refused).code, (await write("no/b")).code]).toEqual(["PERMISSION_DENIED", "PERMISSION_DENIED"]);

  const forwarded = callApp(product, "node.perform", { command: "system.run", gateway: "ws://127.0.0.1:1" });
  await expect(forwarded).rejects.toThrow("may not forward");
});

linuxTest.each(["app", "local"] as const)(
  "with --exec-host %s and no display, a notification reaches notify-send",
  async (execHost) => {
    // A stand-in for the program, since there is no desktop to show it on.
    const bin = scratchDir();
    writeFileSync(join(bin, "notify-send"), `#!/bin/sh\nprintf '%s\\n' "$@" > "$0.args"\n`, { mode: 0o755 });
    await using product = newProduct({ PATH: `${bin}:/usr/bin:/bin` });
    using gateway = new StandInGateway();
    if (execHost === "app") await product.startApp();
    product.startNodeHost({ gateway, displayName: "notify", execHost });
    expect((await gateway.invoke("system.notify", { title: "-Done", priority: "timeSensitive" })).ok).toBe(true);
    expect(readFileSync(join(bin, "notify-send.args"), "utf8")).toContain("--urgency=critical\n--\n-Done\n");
    expect((await gateway.invoke("system.notify", {})).error.message).toContain("empty notification");
  },
);
