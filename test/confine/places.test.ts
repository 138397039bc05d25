import { expect, test } from "bun:test";
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { accessTo } from "../../src/confine/places/access.ts";
import { Places } from "../../src/confine/places.ts";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { resolveProfile } from "../../src/state/profile.ts";
import { State } from "../../src/state/state.ts";
import { LINUX } from "../support/platform.ts";
import { scratchDir } from "../support/scratch.ts";
import { writeSettings } from "../support/settings.ts";

const CLI = { origin: "cli" } as const;

/** In `variables`, @ stands for the home. */
function owner(variables: Record<string, string> = {}) {
  const home = join(scratchDir(), "home");
  const at = (path: string) => (path.startsWith("/") ? path : join(home, path));
  const folder = (path: string) => {
    mkdirSync(at(path), { recursive: true });
    return at(path);
  };
  folder(".");
  const given = Object.entries(variables).map(([name, value]) => [name, value.replaceAll("@", home)]);
  const env = { HOME: home, PATH: "/usr/bin:/bin", ...Object.fromEntries(given) };
  const state = new State(resolveProfile(undefined, env), env);
  const places = new Places(state);
  const access = (path: string, agent = "main") => accessTo(at(path), places.limits(agent));
  return {
    ...{ home, at, folder, state, places, access },
    write: (path: string, content: unknown = "made up") => writePrivateFile(at(path), JSON.stringify(content)),
    link(path: string, target: string) {
      folder(dirname(path));
      rmSync(at(path), { recursive: true, force: true });
      symlinkSync(at(target), at(path));
    },
    allow: (path: string) => state.folders.allow(folder(path), CLI),
    /** Those of the paths that have another access than `expected`. */
    unlike: (expected: string, paths: string) => paths.split(/\s+/).filter((path) => access(path) !== expected),
    [Symbol.dispose]: () => state[Symbol.dispose](),
  };
}

test("secret stores are hidden, the rest of the home is read-only, and temporary folders are writable", () => {
  using o = owner({
    XDG_CONFIG_HOME: "@/cfg",
    CARGO_HOME: "@/rust",
    KUBECONFIG: "@/a.yml:@/b.yml",
    HISTFILE: "/dev/null",
  });
  o.write(".julia_history");
  const hidden = `.ssh/id_ed25519 .gnupg/x .aws/credentials .kube/config .docker/config.json .git-credentials .netrc .npmrc
    .pypirc .cargo/credentials.toml rust/credentials.toml .config/gh/hosts.yml cfg/gh/hosts.yml cfg/google-chrome/x b.yml
    .mozilla/x .password-store/x .codex/auth.json .local/share/keyrings/x .bash_history .julia_history .openclaw/host/x`;
  expect(o.unlike("hidden", hidden)).toEqual([]);
  expect(o.unlike("read", ". Documents/a .bashrc .gitconfig .cargo/bin/cargo .sshfs /etc/passwd /dev/null")).toEqual(
    [],
  );
  expect(o.unlike("write", LINUX ? "/tmp/x /var/tmp/x" : "/private/tmp/x /private/var/tmp/x")).toEqual([]);
  expect(o.access("/etc/shadow")).toBe(process.geteuid?.() === 0 ? "hidden" : "read");
});

test("the limits stay one object until a profile, a link or a setting changes them", () => {
  using o = owner();
  o.places.limits("main");
  const first = o.places.limits("main");
  o.write("notes.txt");
  expect(o.places.limits("main")).toBe(first);

  o.folder(".openclaw-work");
  expect(o.access(".openclaw-work/x")).toBe("hidden");
  for (const target of ["vault/one", "vault/two"]) {
    o.link(".aws", o.folder(target));
    expect(o.access(`${target}/credentials`)).toBe("hidden");
  }
  expect(o.access("vault/one/credentials")).toBe("read");
  o.write("dotfiles/key");
  o.link(".ssh/id_rsa", "dotfiles/key");
  o.link(".bash_history", "/dev/null");
  o.link(".netrc", ".netrc");
  expect(["dotfiles/key", "dotfiles/vimrc", "/dev/null"].map((path) => o.access(path))).toEqual([
    "hidden",
    "read",
    "read",
  ]);

  const sandbox = { "sandbox.hidden": ["~/taxes/"], "sandbox.visible": ["~/.npmrc", "~/.ssh/known_hosts"] };
  writeSettings(o.state.profile, { ...sandbox, "sandbox.network": false });
  expect(o.unlike("hidden", "taxes/2025 .ssh/config")).toEqual([]);
  expect(o.unlike("read", ".npmrc .ssh/known_hosts")).toEqual([]);
  expect(o.places.limits("main").network).toBe(false);
  o.write(".ssh/config");
  writeSettings(o.state.profile, { "sandbox.visible": ["~/.ssh", "~/.config"] });
  expect(o.unlike("read", ".ssh/config dotfiles/key")).toEqual([]);
  expect(o.access(".config/gh/hosts.yml")).toBe("hidden");
});

test("every profile's config, includes and secret files are hidden, wherever they are", () => {
  using o = owner({ OPENCLAW_HOME: "@/oc", OPENCLAW_STATE_DIR: "@/state", OPENCLAW_CONFIG_PATH: "@/etc/claw.json" });
  o.write("etc/claw.json", { gateway: { $include: "gateway.json5" } });
  o.write("etc/claw.json.bak");
  o.write("etc/gateway.json5", { tls: { keyPath: "~/tls.pem" } });
  o.write("dotfiles/work.json", { secrets: { providers: { a: { source: "file", path: o.at("vault.json") } } } });
  o.link(".openclaw-work/openclaw.json", "dotfiles/work.json");
  o.write("oc/.openclaw-two/openclaw.json", { channels: { telegram: { tokenFile: o.at("bot") } } });
  o.write(".openclaw-broken/openclaw.json", "no object");
  const hidden = `state/x etc/claw.json etc/claw.json.bak etc/gateway.json5 oc/tls.pem dotfiles/work.json vault.json bot
    .openclaw/mac-control.token .openclaw-broken/x oc/.openclaw-two/x`;
  expect(o.unlike("hidden", hidden)).toEqual([]);
  expect(o.unlike("read", "etc/other oc/other later")).toEqual([]);
  o.write("etc/gateway.json5", { tls: { keyPath: o.at("later") } });
  expect(o.access("later")).toBe("hidden");
});

test("an agent changes its own workspace and reads its skills", () => {
  using o = owner();
  expect(o.places.workspaceOf("main")).toBeUndefined();
  for (const path of ["workspace", "workspace-b", "skills", "agents/main/agent/workshop-skills"])
    o.folder(`.openclaw/${path}`);
  expect(o.places.workspaceOf("Main")).toBe(o.at(".openclaw/workspace"));
  expect(o.access(".openclaw/workspace/x")).toBe("write");
  expect(o.unlike("read", ".openclaw/skills/a/SKILL.md .openclaw/agents/main/agent/workshop-skills/x")).toEqual([]);
  expect(o.unlike("hidden", ".openclaw/workspace-b/x .openclaw/agents/main/agent/auth.json")).toEqual([]);
  expect([o.access(".openclaw/workspace-b/x", "b"), o.access(".openclaw/workspace/x", "b")]).toEqual([
    "write",
    "hidden",
  ]);
  expect(o.places.workspaceOf("b/../host")).toBeUndefined();

  const entries = { a: { default: true }, b: {}, c: { workspace: "~/c" }, d: { workspace: "~/.openclaw" } };
  o.write(".openclaw/openclaw.json", { agents: { defaults: { workspace: "~/ws" }, entries } });
  const expected = [...["ws", "ws/b", "c"].map(o.folder), undefined];
  expect(Object.keys(entries).map((id) => o.places.workspaceOf(id))).toEqual(expected);
});

test("a cache is made for a program that is installed, and no folder of programs is writable", () => {
  using o = owner({ PATH: "@/.cargo/bin" });
  o.folder(".cargo/bin");
  expect(o.access(".cargo/registry/x")).toBe("write");
  expect([".cargo/registry", ".m2"].map((path) => existsSync(o.at(path)))).toEqual([true, false]);
  expect(o.unlike("read", ".cargo/bin/x .cargo/config.toml .cache/x")).toEqual([]);
});

test("an allowed home keeps its start-up files, its programs and its secrets", async () => {
  using o = owner({ PATH: "@/tools:@/app/node_modules/.bin:/usr/bin" });
  o.write("dotfiles/zshrc");
  o.link(".zshrc", "dotfiles/zshrc");
  writeSettings(o.state.profile, { "sandbox.visible": ["~/.npmrc"] });
  await o.allow("dotfiles");
  expect(o.access("dotfiles/zshrc")).toBe("write");
  await o.allow("app");
  for (const folder of [".", ".."]) {
    await o.allow(folder);
    expect(o.unlike("write", "Documents/a app/node_modules/.bin/x")).toEqual([]);
    expect(o.unlike("read", ".bashrc .zshrc .gitconfig .config/autostart/a .local/bin/a tools/a .npmrc")).toEqual([]);
    expect(o.unlike("hidden", ".ssh/authorized_keys .openclaw/host/rules.json5")).toEqual([]);
    await o.state.folders.revoke(o.at(folder), CLI);
    expect(o.access("Documents/a")).toBe("read");
  }
});

test("a link that a command could have made opens nothing", async () => {
  using o = owner();
  o.write(".openclaw/openclaw.json", { agents: { defaults: { workspace: "~/code/ws" } } });
  writeSettings(o.state.profile, { "sandbox.visible": ["~/code/shared"] });
  await o.allow("code");
  await o.allow("code/app");
  for (const path of ["code/app", "code/ws"]) o.link(path, o.folder("Documents"));
  o.link("code/shared", o.folder(".ssh"));
  expect([o.access("Documents/a"), o.access(".ssh/id_rsa")]).toEqual(["read", "hidden"]);
  rmSync(o.at("code/app"));
  renameSync(o.folder("other"), o.at("code/app"));
  expect(o.places.limits("main").writable).toContain(o.at("code/app"));
});

test("a folder can be made read-only for one command", async () => {
  using o = owner();
  const folders = [await o.allow("app"), o.folder(".openclaw/workspace")];
  const limits = o.places.limits("main", folders);
  expect(folders.map((path) => accessTo(path, limits))).toEqual(["read", "read"]);
  expect(folders.map((path) => o.access(path))).toEqual(["write", "write"]);
});

test("the folder to offer is the repository's root, and never the home, a hidden path or the system's", async () => {
  using o = owner();
  for (const path of [
    ".git",
    "code/app/.git",
    "code/app/src",
    "tree/src",
    "plain/sub",
    ".ssh/sub",
    ".config/autostart",
  ])
    o.folder(path);
  o.write("tree/.git", "gitdir: elsewhere");
  o.link("shortcut", "code/app/src");
  const offer = (path: string) => o.places.folderToOffer(o.at(path), "main");
  expect(["code/app/src", "shortcut", "tree/src", "plain/sub"].map(offer)).toEqual(
    ["code/app", "code/app", "tree", "plain/sub"].map(o.at),
  );
  const never = [
    "/",
    ".",
    "..",
    ".ssh/sub",
    ".config",
    ".config/autostart",
    "/etc",
    "/usr/lib",
    "/home",
    "/tmp",
    "missing",
  ];
  expect(never.filter(offer)).toEqual([]);
  await o.allow("code/app");
  await o.state.folders.refuse(o.at("tree"), CLI);
  expect(["code/app/src", "tree/src"].filter(offer)).toEqual([]);
});
