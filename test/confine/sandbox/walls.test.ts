import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { LINUX, linuxDescribe } from "../../support/platform.ts";
import { isRunning } from "../../support/processes.ts";
import { describeWith } from "../../support/programs.ts";
import { Host, python, SECRET, USERS } from "./support.ts";

const REFUSED = /Permission denied|not permitted|cross-device/;

for (const [user, uid] of USERS) {
  describeWith(["python3"], `as ${user}`, () => {
    let host: Host;
    /** The owner's own process, with a secret in its environment and on a descriptor. */
    let outsider: number;
    beforeAll(async () => {
      host = new Host(uid);
      outsider = Number(await host.output("cd ~/.ssh; sleep 120 3<key & echo $!", { free: true }));
    });
    afterAll(() => host[Symbol.asyncDispose]());

    const expectRefused = async (script: string, call = {}) => {
      const { exitCode, stdout, stderr } = await host.run(script.replaceAll("OUTSIDER", String(outsider)), call);
      expect(stdout).not.toContain(SECRET);
      expect(stderr).toMatch(REFUSED);
      expect(exitCode).not.toBe(0);
    };

    test("reads what is not hidden, and changes its folders", async () => {
      expect(await host.output("cat ~/.bashrc ~/other/notes ~/.state/skills/skill")).toBe("text\ntext\ntext");
      const work = "mkdir -p a/b; echo x >a/b/f; mv a/b/f a; ln a/f g; mkfifo p; mv g ~/.state/workspace; rm -r a p";
      expect(await host.output(`${work}; cat ~/.state/workspace/g`)).toBe("x");
    });

    test.each([
      "cat ~/.ssh/key",
      "cat ~/.state/token",
      "cat ~/.state/skills/../token",
      "ln -s ~/.ssh/key soft && cat soft",
      "ln ~/.ssh/key hard && cat hard",
      "mv ~/.ssh/key moved && cat moved",
      "mv ~/.ssh ~/renamed && cat ~/renamed/key",
      'mv ~ "$HOME.old" && cat "$HOME.old/.ssh/key"',
      "echo x >>~/.ssh/key",
    ])("keeps a secret from: %s", async (script) => {
      await expectRefused(script);
      expect(readFileSync(join(host.home, ".ssh/key"), "utf8")).toBe(SECRET);
    });

    test.each([
      "echo x >>~/.bashrc",
      "echo x >~/.state/skills/skill",
      "rm -r ~/other",
      "touch ~/other/new",
      "mkdir -p ~/.config/later",
      "ln -s ~/.bashrc rc && echo x >rc",
      "ln ~/.bashrc linked && echo x >linked",
      "echo x >mine && mv -f mine ~/.bashrc",
      python("import os; os.truncate(os.environ['HOME'] + '/.bashrc', 0)"),
    ])("changes nothing outside by: %s", async (script) => {
      await expectRefused(script);
      expect(readFileSync(join(host.home, ".bashrc"), "utf8")).toBe("text\n");
      expect(readdirSync(join(host.home, "other"))).toEqual(["notes"]);
    });

    test("signals neither the app nor the owner's processes", async () => {
      await expectRefused("kill OUTSIDER");
      await expectRefused(`kill ${host.process.pid}`);
      expect(isRunning(outsider)).toBe(true);
    });

    const connect = (address: string) => python(`import socket; socket.socket(socket.AF_UNIX).connect(${address})`);
    const listen = (address: string) =>
      python(`import os, socket, time
s = socket.socket(socket.AF_UNIX); s.bind(${address}); s.listen()
if os.fork() == 0: time.sleep(120)`);

    test("calls no socket of a process outside, even in a folder that it may change", async () => {
      const addresses = LINUX ? ["'theirs'", `'\\0${host.root}'`] : ["'theirs'"];
      for (const address of addresses) {
        await host.output(listen(address) + connect(address), { free: true });
        await expectRefused(connect(address));
      }
    });

    test.each([true, false])("with network %p, calls its own sockets and looks up names", async (network) => {
      const address = `__import__('os').environ['TMPDIR'] + '/own-${network}'`;
      await host.output(listen(address), { limits: { network } });
      const lookUp = python("import socket; socket.socketpair(); print(socket.gethostbyname('localhost'))");
      expect(await host.output(connect(address) + lookUp, { limits: { network } })).toBe("127.0.0.1");
    });

    test.each(["SOCK_STREAM", "SOCK_DGRAM"])("has %s only while the network is on", async (type) => {
      using server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
      const script = python(`from socket import *; socket(AF_INET, ${type}).connect(('127.0.0.1', ${server.port}))`);
      await host.output(script);
      await expectRefused(script, { limits: { network: false } });
    });

    test("gets a temporary folder that works and lasts, where the shared one cannot be had", async () => {
      const limits = { writable: [host.project] };
      const file = await host.output('echo kept >"$TMPDIR/f"; echo "$TMPDIR/f"', { limits });
      expect(await host.output('cat "$TMPDIR/f"')).toBe("kept");
      expect(existsSync(file)).toBe(true);
    });

    test("a link in the place of a writable folder opens nothing", async () => {
      await host.output("ln -s ~/other swapped");
      const writable = [join(host.project, "swapped")];
      await expectRefused("touch swapped/new", { limits: { writable } });
    });

    linuxDescribe("on Linux", () => {
      test.each(["environ", "fd/3", "cwd/key", "root$HOME/.ssh/key"])("/proc/PID/%s is closed", async (name) => {
        expect(await host.output(`cat /proc/${outsider}/${name}`, { free: true })).toContain(SECRET);
        await expectRefused(`cat /proc/OUTSIDER/${name}`);
      });

      test.each([
        "cat /proc/OUTSIDER/mem",
        "cat /proc/self/root$HOME/.ssh/key",
        "exec 3<~/.bashrc; echo x >/proc/self/fd/3",
        "echo x >/proc/$PPID/fd/1",
        "cat /proc/$PPID/task/*/mem",
        "prlimit --pid OUTSIDER --core=0",
        "bash -c 'ulimit -x 5'",
        "mknod device c 1 3",
      ])("refuses: %s", (script) => expectRefused(script));

      test("traces its own children only, types into no terminal, and has no io_uring", async () => {
        const script = python(`import ctypes, errno, os, subprocess, termios
libc = ctypes.CDLL(None, use_errno=True)
def tell(result): print('ok' if result >= 0 else errno.errorcode[ctypes.get_errno()])
child = subprocess.Popen(['sleep', '5'])
for pid in (${outsider}, os.getppid(), child.pid): tell(libc.ptrace(0x4206, pid, 0, 0))
child.kill()
tell(libc.ioctl(os.open('/dev/null', os.O_RDONLY), termios.TIOCSTI, b'x'))
tell(libc.syscall(425, 1, ctypes.create_string_buffer(120)))`);
        const withoutShell = `exec ${script}`;
        expect((await host.output(withoutShell)).split("\n")).toEqual(["EPERM", "EPERM", "ok", "EPERM", "ENOSYS"]);
      });

      test("opens only ordinary devices", async () => {
        await host.output("for name in null zero urandom; do : </dev/$name; done");
        const others = "find /dev -maxdepth 1 -type b -o -name kmsg -o -name console -o -name tty1";
        expect(await host.output(`for each in $(${others}); do if (: <$each); then echo $each; fi; done`)).toBe("");
      });
    });
  });
}

linuxDescribe("an older Landlock (this kernel's, held to that version)", () => {
  test("that cannot tell sockets apart has none but connected pairs, and is otherwise whole", async () => {
    await using host = new Host(undefined, { highestAbi: 6 });
    const attempt = async (call: string) => (await host.run(python(`from socket import *; ${call}`))).exitCode;
    expect(await attempt("socket(AF_UNIX)")).toBe(1);
    expect(await attempt("socketpair(AF_UNIX, SOCK_DGRAM)")).toBe(1);
    expect(await attempt("socketpair(); socket(); gethostbyname('localhost')")).toBe(0);
    for (const script of ["cat ~/.ssh/key", "cat /proc/$PPID/task/*/mem", `kill ${host.process.pid}`])
      expect((await host.run(script)).stderr).toMatch(REFUSED);
    await host.output("mkdir a b; touch a/f; ln a/f b");
  });

  test.each([0, 5])("of version %d runs nothing", async (highestAbi) => {
    await using host = new Host(undefined, { highestAbi });
    expect(await host.run("touch ran")).toMatchObject({
      code: "no_sandbox",
      message: expect.stringMatching(/Landlock/),
    });
    expect(readdirSync(host.project)).toEqual([]);
  });
});
