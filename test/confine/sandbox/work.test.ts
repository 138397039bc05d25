import { afterAll, beforeAll, expect, test } from "bun:test";
import { isRunning } from "../../support/processes.ts";
import { describeWith } from "../../support/programs.ts";
import { waitFor } from "../../support/wait.ts";
import { Host, python, USERS } from "./support.ts";

for (const [user, uid] of USERS) {
  describeWith(["git", "npm", "python3", "make", "gcc"], `real work as ${user}`, () => {
    let host: Host;
    beforeAll(() => {
      host = new Host(uid);
    });
    afterAll(() => host[Symbol.asyncDispose]());

    test("git commits and clones", async () => {
      const commit = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm first";
      const script = `git init -q one; cd one; echo text >file; ${commit}; git gc -q; git clone -q . ../two; cat ../two/file`;
      expect(await host.output(script)).toBe("text");
    });

    test("npm installs a packed package, and runs its script", async () => {
      const script = `mkdir lib app; export npm_config_cache=$PWD/cache npm_config_offline=true npm_config_update_notifier=false
        echo '{"name":"lib","version":"1.0.0"}' >lib/package.json; echo 'console.log(42)' >lib/index.js; tar czf lib.tgz lib
        cd app; echo '{"scripts":{"postinstall":"node node_modules/lib >answer"}}' >package.json
        npm install --no-audit ../lib.tgz >&2; npm run postinstall >&2; cat answer`;
      expect(await host.output(script)).toBe("42");
    });

    test("Python makes a venv, and uses processes and a terminal", async () => {
      const source = `import multiprocessing, os, pty
with multiprocessing.get_context('fork').Pool(2) as pool: print(pool.map(abs, [-1, -2]))
print(os.isatty(pty.openpty()[1]))`;
      const script = `python3 -m venv --without-pip venv; . venv/bin/activate; ${python(source)}`;
      expect(await host.output(script)).toBe("[1, 2]\nTrue");
    });

    test("make compiles a program, and tar keeps it", async () => {
      const script = `echo 'int main(void) { return 7; }' >seven.c; make -sj2 seven
        mkdir out; tar cf - seven | tar xpf - -C out; out/seven || echo $?`;
      expect(await host.output(script)).toBe("7");
    });

    test("a server outlives its command, and a later one stops it", async () => {
      const serve =
        "require('http').createServer((_, r) => r.end('served')).listen(0, '127.0.0.1', function () { console.log(this.address().port + '') })";
      const pid = Number(await host.output(`node -e "${serve}" >port & echo $!`));
      const port = await waitFor("the port", () => host.output("cat port"));
      const get = python(`import urllib.request as r; print(r.urlopen('http://127.0.0.1:${port}').read().decode())`);
      expect(await host.output(get)).toBe("served");
      await host.output(`kill ${pid}`);
      await waitFor("the server to end", () => !isRunning(pid));
    });
  });
}
