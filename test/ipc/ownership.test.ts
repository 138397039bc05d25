import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { exchange } from "../../src/ipc/client.ts";
import { acquireLease } from "../../src/ipc/lease.ts";
import { linuxDescribe } from "../support/platform.ts";
import { firstLine, SRC, spawnScript } from "../support/processes.ts";
import { scratchDir } from "../support/scratch.ts";
import { codeRejectedBy, codeThrownBy, startListener } from "./sockets.ts";

const NOBODY = 65534;
const modeOf = (path) => fs.statSync(path).mode & 0o7777;
const refusalAt = (path) => codeThrownBy(() => startListener({ path }));

function directoryWithMode(mode) {
  const directory = scratchDir();
  fs.chmodSync(directory, mode);
  return directory;
}

test("a listener makes private directories, a 0600 socket and an empty lock file, and nothing else", async () => {
  const directory = join(scratchDir(), "a/b");
  const path = join(directory, "s");
  let atLease: string[];
  await using _server = startListener({ path, onLease: () => (atLease = fs.readdirSync(directory)) });
  expect(atLease).toEqual(["s.lifecycle.lock"]);
  expect(fs.readdirSync(directory).sort()).toEqual(["s", "s.lifecycle.lock"]);
  expect([directory, path, `${path}.lifecycle.lock`].map(modeOf)).toEqual([0o700, 0o600, 0o600]);
  expect(fs.statSync(`${path}.lifecycle.lock`).size).toBe(0);
});

test("a live holder keeps its socket, and a killed one is replaced", async () => {
  const path = join(scratchDir(), "s");
  await using holder = spawnScript(`
    import { listen } from "${SRC}/ipc/listener.ts";
    listen({ path: "${path}", maxRequestBytes: 100, refusal() {}, serve: async () => "first" });
    console.log("ready");`);
  await firstLine(holder.stdout);
  const ask = () => exchange({ path, request: "second", maxReplyBytes: 100 });
  expect(refusalAt(path)).toBe("lease_held");
  expect(await ask()).toBe("first");

  holder.kill("SIGKILL");
  await holder.exited;
  expect(await codeRejectedBy(ask())).toBe("unreachable");
  await using _successor = startListener({ path });
  expect(await ask()).toBe("second");
});

test("releasing a lease twice does not release its successor", () => {
  const path = join(scratchDir(), "lock");
  const first = acquireLease(path);
  first.release();
  const second = acquireLease(path);
  first.release();
  expect(codeThrownBy(() => acquireLease(path))).toBe("lease_held");
  second.release();
});

test("a lock file that is a link, or that others can write, is refused", () => {
  const [target, symbolic, hard, open] = ["t", "s", "h", "o"].map((name) => join(scratchDir(), name));
  for (const file of [target, open]) fs.writeFileSync(file, "", { mode: 0o600 });
  fs.symlinkSync(open, symbolic);
  fs.linkSync(target, hard);
  for (const path of [symbolic, hard]) expect(codeThrownBy(() => acquireLease(path))).toBe("unsafe_lock_file");
  fs.chmodSync(open, 0o666);
  expect(codeThrownBy(() => acquireLease(open))).toBe("unsafe_lock_file");
});

test("a file at the socket's path is left alone, at start and at stop", async () => {
  const server = startListener();
  fs.rmSync(server.path);
  fs.writeFileSync(server.path, "mine");
  await server.stop();
  expect(refusalAt(server.path)).toBe("path_taken");
  expect(fs.readFileSync(server.path, "utf8")).toBe("mine");
  acquireLease(`${server.path}.lifecycle.lock`).release();
});

test("stop leaves another server's socket in place", async () => {
  const first = startListener();
  await using second = startListener({ path: first.path, lockPath: `${first.path}.other` });
  await first.stop();
  expect(await second.ask("still here")).toBe("still here");
});

test("a path of 103 bytes works and one of 104 is refused", async () => {
  const base = scratchDir();
  const directory = join(base, "d".repeat(100 - base.length));
  await using server = startListener({ path: join(directory, "s") });
  expect(server.path).toHaveLength(103);
  expect(await server.ask("fits")).toBe("fits");
  expect(refusalAt(join(directory, "é"))).toBe("path_too_long");
});

describe("directories", () => {
  test.each(["770", "707", "1777"])("a parent with mode %s is refused and not repaired", (mode) => {
    const directory = scratchDir();
    Bun.spawnSync(["chmod", mode, directory]);
    expect(refusalAt(join(directory, "s"))).toBe("unsafe_directory");
    expect([modeOf(directory).toString(8), fs.readdirSync(directory)]).toEqual([mode, []]);
  });

  test("a writable ancestor is refused, also behind a link", () => {
    const inner = join(directoryWithMode(0o777), "inner");
    const link = join(scratchDir(), "link");
    fs.mkdirSync(inner, 0o700);
    fs.symlinkSync(inner, link);
    expect([inner, link].map((path) => refusalAt(join(path, "s")))).toEqual(["unsafe_directory", "unsafe_directory"]);
  });

  test("a link to a safe directory is followed", async () => {
    const link = join(scratchDir(), "link");
    fs.symlinkSync(scratchDir(), link);
    await using server = startListener({ path: join(link, "s") });
    expect(await server.ask("linked")).toBe("linked");
  });

  test("a relative path, a path with .., a loop and a file in the way are refused", () => {
    const directory = scratchDir();
    fs.symlinkSync("loop", join(directory, "loop"));
    fs.writeFileSync(join(directory, "file"), "");
    for (const path of ["s", `${directory}/a/../s`, `${directory}/loop/s`, `${directory}/file/s`]) {
      expect(refusalAt(path)).toBe("unsafe_directory");
    }
  });
});

linuxDescribe.skipIf(process.geteuid() !== 0)("another user (needs root, to change uid)", () => {
  // The scratch directory is closed to others, so each script enters its own before it gives up root.
  const asNobody = (directory, source) =>
    spawnScript(`process.chdir("${directory}"); process.setuid(${NOBODY}); ${source}`);

  test("owns the directory", () => {
    const directory = scratchDir();
    fs.chownSync(directory, NOBODY, NOBODY);
    expect(refusalAt(join(directory, "s"))).toBe("unsafe_directory");
  });

  test("is refused by uid even when the file modes would let it in", async () => {
    const directory = directoryWithMode(0o755);
    await using server = startListener({ path: join(directory, "s") });
    fs.chmodSync(server.path, 0o666);
    await using caller = asNobody(
      directory,
      `Bun.connect({ unix: "s", socket: { open: (s) => s.write("hi\\n"), data: (_, d) => console.log(String(d)) } });`,
    );
    expect(await firstLine(caller.stdout)).toBe("foreign-user");
  });

  test("is sent nothing when it listens behind a file that looks like ours", async () => {
    const directory = directoryWithMode(0o777);
    await using server = asNobody(
      directory,
      `Bun.listen({ unix: "s", socket: { data: (s) => s.end("got it\\n") } }); console.log("ready");`,
    );
    await firstLine(server.stdout);
    const path = join(directory, "s");
    const outcome = () => exchange({ path, request: "secret", maxReplyBytes: 100 }).catch((error) => error.message);
    fs.chmodSync(path, 0o600);
    expect(await outcome()).toContain("belongs to another user");
    fs.chownSync(path, 0, 0);
    expect(await outcome()).toContain("does not run as you");
  });
});
