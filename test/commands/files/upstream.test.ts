// The same calls go to upstream's real node host and to ours. The Gateway is a stand-in, to send what the real one stops.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { chmodSync, linkSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { mergeConfig, OFFLINE_CONFIG } from "../../support/harness/upstream/gateway.ts";
import { startUpstreamNodeHost } from "../../support/harness/upstream/node-host.ts";
import { newProduct } from "../../support/product.ts";
import { scratchDir } from "../../support/scratch.ts";
import { StandInGateway } from "../../support/stand-in-gateway.ts";
import { afterPreflight, base64, call, plant, sha256, unpacked } from "./support.ts";

const held = new AsyncDisposableStack();
const [theirs, ours] = [held.use(new StandInGateway()), held.use(new StandInGateway())];
const root = scratchDir();
const at = (name: string): string => `${root}/${name}`;
const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
const TYPED =
  "avif bmp gif heic jpg png svg webp mp3 ogg wav flac mov mp4 webm pdf json yml zip gz tar 7z doc docx xlsx pptx css csv html js md tsv txt xml log ts rs sh py";

beforeAll(async () => {
  const stateDir = scratchDir();
  const config = mergeConfig(OFFLINE_CONFIG, { plugins: { allow: ["file-transfer"] } });
  writePrivateFile(join(stateDir, "openclaw.json"), JSON.stringify(config));
  const upstream = await startUpstreamNodeHost({ gateway: theirs, stateDir, displayName: "theirs" });
  held.defer(async () => void (await upstream.stop()));
  held.use(newProduct()).startNodeHost({ gateway: ours, displayName: "ours", execHost: "local" });
  plant(root, {
    "tree/b.txt": "bee\n",
    "tree/A.md": "# A\n",
    "tree/.dot/run.sh": "#!/bin/sh\n",
    "tree/empty/": "",
    "tree/zero": "",
    "tree/é 日本\n.rs": "fn main() {}\n",
    [`tree/${"long-".repeat(30)}/${"ü".repeat(60)}`]: "far",
    "picture.txt": PNG,
    blob: Uint8Array.of(1, 0, 2, 200),
    "linked/one": "1",
    "noise/bytes": crypto.getRandomValues(new Uint8Array(5000)),
    ...Object.fromEntries(TYPED.split(" ").map((extension) => [`types/a.${extension}`, ""])),
  });
  chmodSync(at("tree/.dot/run.sh"), 0o755);
  utimesSync(at("tree/b.txt"), 1_700_000_000.2505, 1_700_000_000.2505);
  symlinkSync("tree", at("to-tree"));
  symlinkSync("../blob", at("linked/to-blob"));
  symlinkSync("nowhere", at("dangling"));
  linkSync(at("linked/one"), at("linked/two"));
  await Bun.$`mkfifo ${at("pipe")}`;
}, 110_000);
afterAll(() => held.disposeAsync());

/** Our words for a failure are our own, and so are the bytes of an archive. */
async function comparable(reply) {
  if (reply.error) return { error: reply.error.code };
  if (reply.ok === false) return { ok: false, code: reply.code };
  if (!reply.tarBase64)
    return JSON.parse(JSON.stringify(reply, (key, value) => (/^mtime/.test(key) ? Math.floor(value) : value)));
  const tar = Buffer.from(reply.tarBase64, "base64");
  expect([reply.tarBytes, reply.sha256]).toEqual([tar.length, sha256(tar)]);
  return { ...reply, tarBytes: 0, sha256: "", tarBase64: await unpacked(reply.tarBase64, scratchDir()) };
}

const OTHER = { kind: "existing", device: "1", inode: "1" };
const ANY_READ = [
  {},
  { path: "relative" },
  { path: `${root}/a\0b` },
  ...["missing", "tree", "tree/b.txt", "tree/../blob", "to-tree", "to-tree/b.txt", "dangling", "pipe"].flatMap(
    (name) => [{ path: at(name) }, { path: at(name), followSymlinks: true, preflightOnly: true }],
  ),
  ...["tree", "blob"].flatMap((name) => [
    { path: at(name), expectedBinding: OTHER },
    { path: at(name), expectedBinding: 7 },
  ]),
];
const READS = {
  "file.fetch": [
    { path: at("blob"), expectedCanonicalPath: root },
    ...["picture.txt", "tree/zero", "tree/A.md", "tree/.dot/run.sh", "tree/é 日本\n.rs", "linked/two"].map((name) => ({
      path: at(name),
    })),
    ...[3, 4, -1, "3"].map((maxBytes) => ({ path: at("blob"), maxBytes })),
    ...[{ transport: "smoke" }, { transport: "binary" }, { transport: "binary", maxBytes: 9 }].map((rest) => ({
      path: at("blob"),
      ...rest,
    })),
    ...["tree/b.txt", "to-tree/b.txt", "linked/to-blob"].flatMap((name) =>
      [true, false].map((followSymlinks) => ({ path: at(name), rootPath: root, followSymlinks })),
    ),
    { path: at("blob"), rootPath: at("tree") },
  ],
  "file.stat": [{ path: at("linked/two") }],
  "dir.list": [
    { path: at("tree"), expectedCanonicalPath: root },
    { path: root },
    { path: at("types") },
    ...[undefined, "2", "6", "99", "-1", "x"].map((pageToken) => ({ path: at("tree"), maxEntries: 2, pageToken })),
  ],
  "dir.fetch": [
    { path: at("linked") },
    { path: at("noise"), maxBytes: 4000 },
    { path: at("noise"), maxBytes: 100 },
    { path: at("tree/empty") },
  ],
};

test.each(Object.entries(READS))("%s answers as upstream's does", async (command, own) => {
  const [expected, got] = [{}, {}];
  for (const params of [...ANY_READ, ...own]) {
    expected[JSON.stringify(params)] = await comparable(await call(theirs, command, params));
    got[JSON.stringify(params)] = await comparable(await call(ours, command, params));
  }
  expect(got).toEqual(expected);
  expect(Object.values(got).filter(({ ok }) => ok).length).toBeGreaterThan(3);
});

test("fs.listDir answers as upstream's does", async () => {
  for (const path of [root, at("tree"), at("to-tree/"), at("missing"), at("blob"), "relative", 7]) {
    const { home: _theirs, ...expected } = await comparable(await call(theirs, "fs.listDir", { path }));
    const { home: _ours, ...got } = await comparable(await call(ours, "fs.listDir", { path }));
    expect(got).toEqual(expected);
  }
});

test("file.write and file.create's preflight answer as upstream's do, and leave the same files", async () => {
  const folder = join(scratchDir(), "w");
  const content = { contentBase64: base64("new") };
  const announced = { sizeBytes: 3, expectedSha256: sha256("new"), preflightOnly: true };
  const names = ["new", "old", "sub", "a/b/new", "link", "to-sub/new", "twin"];
  const cases = [
    ...names.flatMap((name) =>
      [{}, { overwrite: true, createParents: true, followSymlinks: true, rejectHardlinks: true }].flatMap((flags) => [
        ["file.write", name, { ...content, ...flags, preflightOnly: true }],
        ["file.write", name, { ...content, ...flags, bound: true }],
        ["file.create", name, { ...announced, ...flags }],
      ]),
    ),
    ...["", "bmV3", "bg", "bg==", "bh==", "bg=", "b", "-_-_", "bm V3", "=", 7].map((contentBase64) => [
      "file.write",
      "new",
      { contentBase64 },
    ]),
    ["file.write", "new", { ...content, expectedSha256: sha256("other") }],
    ["file.write", "new", { ...content, expectedSha256: sha256("new").toUpperCase() }],
    ["file.write", "new", { ...content, expectedBinding: OTHER }],
    ["file.write", "new", { ...content, expectedCanonicalPath: root }],
    ...[{ sizeBytes: -1 }, { maxBytes: 2 }, { expectedSha256: "x" }, { preflightOnly: false }].map((wrong) => [
      "file.create",
      "new",
      { ...announced, ...wrong },
    ]),
  ];
  const outcome = async (gateway, [command, name, { bound, ...rest }]) => {
    rmSync(folder, { recursive: true, force: true });
    plant(folder, { old: "old", "sub/": "", first: "first" });
    chmodSync(join(folder, "old"), 0o751);
    symlinkSync("old", join(folder, "link"));
    symlinkSync("sub", join(folder, "to-sub"));
    linkSync(join(folder, "first"), join(folder, "twin"));
    const params = { path: join(folder, name), ...rest };
    const reply = await comparable(
      await call(gateway, command, bound ? await afterPreflight(gateway, command, params) : params),
    );
    const stat = statSync(params.path, { throwIfNoEntry: false });
    const left = stat?.isFile() && [
      stat.mode,
      statSync(join(params.path, "..")).mode,
      readFileSync(params.path, "utf8"),
    ];
    return { ...reply, binding: reply.binding && Object.keys(reply.binding).sort(), left };
  };
  const [expected, got] = [{}, {}];
  for (const each of cases) {
    expected[JSON.stringify(each)] = await outcome(theirs, each);
    got[JSON.stringify(each)] = await outcome(ours, each);
  }
  expect(got).toEqual(expected);
});
