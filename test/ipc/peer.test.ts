import { expect, test } from "bun:test";
import { once } from "node:events";
import { copyFileSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { requireExecutable } from "../../src/ipc/peer-executable.ts";
import { LINUX, linuxDescribe } from "../support/platform.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";
import { rawClient, startListener } from "./sockets.ts";

const refusal = (reason, cause) => `${reason}: ${cause?.message}`;

test("admit runs on each connection before its request, and any error refuses it", async () => {
  const [peers, served] = [[], []];
  await using server = startListener({
    refusal,
    admit(peer) {
      if (peers.push(peer.pid) > 1) throw new TypeError("a slip");
    },
    serve: async (request) => String(served.push(request)),
  });
  expect(await server.ask("first")).toBe("1");
  expect(await server.ask("second")).toBe("not-admitted: a slip");
  const late = await rawClient(server.path);
  await once(late.socket, "data");
  late.socket.write("third\n");
  expect(await late.received).toBe("not-admitted: a slip\n");
  expect({ peers, served }).toEqual({ peers: [process.pid, process.pid, process.pid], served: ["first"] });
});

test.each(["line", "eof"])("a peer that is not admitted is never served and cannot stay (%s)", async (framing) => {
  const admit = () => {
    throw new Error("no");
  };
  await using server = startListener({ framing, refusal, admit, limits: { idleMs: 50 } });
  expect(await server.ask("request")).toBe("not-admitted: no");
  expect((await (await rawClient(server.path)).received).trim()).toBe("not-admitted: no");
});

linuxDescribe("the peer's executable", () => {
  test("is admitted by its path or a link, and a copy or a missing file admits nobody", async () => {
    const dir = scratchDir();
    symlinkSync(process.execPath, join(dir, "link"));
    copyFileSync("/bin/true", join(dir, "bun"));
    let allowed = [];
    await using server = startListener({ refusal, admit: (peer) => void requireExecutable(peer, allowed) });
    for (allowed of [[process.execPath], [join(dir, "missing"), join(dir, "link")]])
      expect(await server.ask("hello")).toBe("hello");
    for (allowed of [[], [join(dir, "missing")], [join(dir, "bun")]])
      expect(await server.ask("hello")).toContain("not one of the allowed programs");
  });

  test("leaves no pidfd open", async () => {
    const opened = [];
    await using server = startListener({
      admit(peer) {
        const before = readdirSync("/proc/self/fd").length;
        requireExecutable(peer, [process.execPath]);
        opened.push(readdirSync("/proc/self/fd").length - before);
      },
    });
    await server.ask("hello");
    expect(opened).toEqual([0]);
  });

  describeWith(["python3"], "of a caller that has exited", () => {
    test("is refused even when its pid now names an allowed program", async () => {
      const verdict = Promise.withResolvers();
      await using server = startListener({
        // Acts out the reuse of the pid with our own.
        admit: (peer) => verdict.resolve(void requireExecutable({ ...peer, pid: process.pid }, [process.execPath])),
        refusal: (_, cause) => void verdict.resolve(cause.message),
      });
      // Synchronous, so that the caller is gone before we accept.
      const script = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])";
      expect(Bun.spawnSync(["python3", "-c", script, server.path]).exitCode).toBe(0);
      expect(await verdict.promise).toContain("has exited");
    });
  });
});

test("with no team, peers.requireTeam closes all three sockets at once, and says how to open them", async () => {
  await using product = newProduct();
  await setPolicy(product, { defaults: { security: "full", ask: "off" } });
  await product.startApp();
  const callAll = () =>
    Promise.all([["exec", "--", "true"], ["status"], ["permissions"]].map((args) => product.cli(args)));

  await product.cli(["settings", "set", "peers.requireTeam", "true"]);
  const refused = await callAll();
  expect(refused.map(({ exitCode }) => exitCode)).toEqual([125, 3, 3]);
  for (const { stderr } of refused) {
    expect(stderr).toContain(LINUX ? "Only macOS" : "has no team");
    expect(stderr).toContain("settings set peers.requireTeam false");
  }
  await product.cli(["settings", "set", "peers.requireTeam", "false"]);
  expect((await callAll()).map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);

  await Bun.write(join(product.profile.hostDir, "settings.json5"), "{ peers: { requireTeam: true ");
  for (const { stderr } of await callAll()) expect(stderr).toContain("settings.json5");
});
