// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own variables look like that.
import { expect, test } from "bun:test";
import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import * as z from "zod/mini";
import { editConfig, valueAt } from "../../../src/state/config/edit.ts";
import { configReader } from "../../../src/state/config/reader.ts";
import { withJson5Value } from "../../../src/state/files/json5-edit.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { rounds } from "../../support/properties/rounds.ts";
import { scratchDir } from "../../support/scratch.ts";

function configWith(text, others = {}) {
  const dir = scratchDir();
  const profile = resolveProfile(undefined, { HOME: dir, OPENCLAW_STATE_DIR: dir });
  const path = profile.configPath;
  if (text !== undefined) writeFileSync(path, text);
  for (const [name, content] of Object.entries(others)) writeFileSync(join(dir, name), content);
  const edit = (values, env = {}) =>
    editConfig(profile, env, () => Object.entries(values).map(([key, value]) => ({ path: key.split("."), value })));
  return { dir, profile, path, edit, text: () => readFileSync(path, "utf8") };
}

const BEFORE = `// 🦞 mine
{
  agents: { list: [{ id: 'a"b', default: true }] },
  gateway: {
    mode: 'local', // for now
    remote: {
      // the old host
      url: "ws://old.local", // at home
      token: "old",
      sshIdentity: "\${HOME}/key" /* stays */
    },
  },
}
`;
const AFTER = `// 🦞 mine
{
  agents: { list: [{ id: 'a"b', default: true }] },
  gateway: {
    mode: "remote", // for now
    remote: {
      // the old host
      // at home
      sshIdentity: "\${HOME}/key", /* stays */
      transport: "ssh"
    },
    auth: {
      mode: "token"
    },
  },
}
`;

test.each([
  ["as it is", (text) => text],
  ["with a BOM and CRLF", (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
  ["with tabs and no last newline", (text) => text.replaceAll("  ", "\t").trimEnd()],
])("only the planned keys change in a file %s", async (_name, saved) => {
  const config = configWith(saved(BEFORE));
  await config.edit({
    "gateway.mode": "remote",
    "gateway.remote.url": undefined,
    "gateway.remote.token": undefined,
    "gateway.remote.sshIdentity": "${HOME}/key",
    "gateway.remote.transport": "ssh",
    "gateway.auth.mode": "token",
  });
  expect(config.text()).toBe(saved(AFTER));
  expect(readdirSync(config.dir)).toEqual(["openclaw.json"]);
});

test("any edits of any layout give the intended value, keep the comments, and keep JSON strict", () => {
  const key = fc.constantFrom("a", "b", "default", "c d");
  const leaf = fc.oneof(fc.integer(), fc.constantFrom("}", "// x", "🦞,", "\u2028", null, [1, { a: 2 }]));
  const tree = fc.dictionary(key, fc.oneof(leaf, fc.dictionary(key, leaf)));
  const gaps = fc.array(fc.constantFrom("", " ", "\n", "\r\n  ", "/*#*/", " //#\n"), { minLength: 1 });
  const edit = fc.tuple(
    fc.array(key, { minLength: 1, maxLength: 3 }),
    fc.option(fc.oneof(leaf, tree), { nil: undefined }),
  );
  const expected = (old, [name, ...below], value) => {
    const section = old?.constructor === Object ? old : undefined;
    if (name === undefined) return value;
    return section || value !== undefined ? { ...section, [name]: expected(section?.[name], below, value) } : old;
  };
  const comments = (text) => text.split("#").length;
  const property = fc.property(tree, gaps, fc.array(edit, { maxLength: 4 }), (start, spacing, edits) => {
    let turn = 0;
    let text = JSON.stringify(start).replace(
      /"[^"]*"|[^"\w-]|[\w-]+/g,
      (token) => token + spacing[turn++ % spacing.length],
    );
    for (const [path, value] of edits) {
      const old = Bun.JSON5.parse(text);
      const edited = withJson5Value(text, path, value);
      expect(Bun.JSON5.parse(edited)).toEqual(expected(old, path, value));
      if (path.length === 1 && valueAt(old, path) === undefined) expect(comments(edited)).toBe(comments(text));
      if (comments(text) === 1) JSON.parse(edited);
      text = edited;
    }
  });
  for (const round of rounds(1500)) fc.assert(property, round);
});

test("a repeated key is deleted everywhere", () => {
  expect(withJson5Value("{ token: 1, a: 2, 'token': 3 }", ["token"], undefined)).toBe("{ a: 2 }");
});

test("a new file is private JSON, in which a literal stays literal", async () => {
  const config = configWith(undefined);
  const token = "a${HOME}$${HOME}${lower}$&";
  await config.edit({ "gateway.remote.token": token });
  expect(Object.keys(JSON.parse(config.text()))).toEqual(["gateway"]);
  expect(statSync(config.path).mode & 0o777).toBe(0o600);
  expect(configReader(config.profile, { HOME: "/h" }, z.unknown())()).toEqual({ gateway: { remote: { token } } });
});

test("a symlink and the mode stay, until a secret is written", async () => {
  const config = configWith(undefined, { real: "{}" });
  symlinkSync("real", config.path);
  chmodSync(config.path, 0o644);
  await config.edit({ "gateway.mode": "local" });
  expect(statSync(config.path).mode & 0o777).toBe(0o644);
  await config.edit({ "gateway.auth": { token: "secret" } });
  expect(statSync(config.path).mode & 0o777).toBe(0o600);
  expect(lstatSync(config.path).isSymbolicLink()).toBe(true);
});

test("nothing is written when nothing changes, even in Nix mode", async () => {
  const config = configWith(BEFORE);
  const { ino } = statSync(config.path);
  await config.edit({ "gateway.mode": "local", "no.such": undefined }, { OPENCLAW_NIX_MODE: "1" });
  expect(statSync(config.path).ino).toBe(ino);
});

test.each([
  ["{\n  a: 1\n  b: 2 }", {}, "line 3, column 3"],
  ["{ gateway: 5 }", {}, "gateway must be an object"],
  ["{ gateway: { $include: 'part' } }", {}, /Edit it in \S+\/part\.$/],
  ["{ $include: ['part', 'whole'] }", {}, /Edit it in \S+\/whole\.$/],
  ["{}", { OPENCLAW_NIX_MODE: "1" }, "OPENCLAW_NIX_MODE"],
])("%j is refused and left as it is", async (text, env, message) => {
  const config = configWith(text, { part: "{ port: 1 }", whole: "{ gateway: {} }" });
  await expect(config.edit({ "gateway.mode": "local" }, env)).rejects.toThrow(message);
  expect(config.text()).toBe(text);
});

test("an include of other sections is no obstacle", async () => {
  const config = configWith("{ $include: 'tools' }", { tools: "{ tools: {} }" });
  await config.edit({ "gateway.mode": "local" });
  expect(config.text()).toBe(`{ $include: 'tools', gateway: { mode: "local" } }`);
});

test("an outside edit made meanwhile is kept, and planned on", async () => {
  const config = configWith("{ a: 1 }");
  await editConfig(config.profile, {}, ({ a }) => {
    if (a === 1) writeFileSync(config.path, "{ a: 2 }");
    return [{ path: ["copy"], value: a }];
  });
  expect(config.text()).toBe("{ a: 2, copy: 2 }");
});

test("OpenClaw's lock is waited for while its owner lives, and cleared when it is dead", async () => {
  const config = configWith("{}");
  const lock = `${config.path}.lock`;
  // A stand-in for OpenClaw's writer, which cannot be paused inside its lock.
  const writer = Bun.spawn(["sh", "-c", `sleep 0.2; printf '{ a: 1 }' >"$0"; rm "$0.lock"`, config.path]);
  writeFileSync(lock, JSON.stringify({ pid: writer.pid }));
  await config.edit({ b: 2 });
  expect(await writer.exited).toBe(0);
  writeFileSync(lock, JSON.stringify({ pid: writer.pid }));
  await config.edit({ c: 3 });
  expect(config.text()).toBe("{ a: 1, b: 2, c: 3 }");
  expect(existsSync(lock)).toBe(false);
});
