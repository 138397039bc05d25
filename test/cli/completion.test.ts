import { expect, test } from "bun:test";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { rulesPath } from "../../src/state/rules.ts";
import { DIST, Running } from "../support/harness/product.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";
import { waitFor } from "../support/wait.ts";

/** What is typed before Tab, and the line after it. */
const CASES = [
  ["prim", "primary"],
  ["--profile work gateway rec", "--profile work gateway reconnect"],
  ["primary set --ssh-t", "primary set --ssh-target"],
  ["primary set --ssh-host-key-policy op", "primary set --ssh-host-key-policy openssh"],
  ["primary set --token-file my-", "primary set --token-file my-token"],
  ["status --no-l", "status --no-launch"],
  ["settings get camera.en", "settings get camera.enabled"],
  ["exec -- cat my-", "exec -- cat my-token"],
  ["folders allow my-", "folders allow my-token"],
  ["rules remove ", "rules remove 1"],
  ["--profile work folders revoke /", "--profile work folders revoke /gone/a b:$c"],
  ["folders revoke --profile=work /", "folders revoke --profile=work /gone/a b:$c"],
];
/** Where no file's name belongs, with the app stopped. */
const NOTHING = [
  "jobs cancel my-",
  "approvals deny my-",
  "undo my-",
  "gateway remove my-",
  "audit --agent my-",
  "stop my-",
];
const ALL = [...CASES, ...NOTHING.map((typed) => [typed, typed])];

async function withScript(shell: string, name = "script") {
  const product = newProduct({ PATH: `${DIST}:/usr/bin:/bin` });
  writePrivateFile(rulesPath(product.profile), '{ rules: [{ decision: "ask", argv: ["rm"] }] }');
  writePrivateFile(join(product.home, ".openclaw-work/host/folders.json5"), '{ allowed: ["/gone/a b:$c"] }');
  writeFileSync(join(product.home, name), (await product.cli(["completion", shell])).stdout);
  writeFileSync(join(product.home, "my-token"), "");
  return product;
}

/** Presses Tab in a real interactive shell, where a function in the program's place prints what it was given. */
async function completeInTerminal(argv: string[], name: string, setUp: string) {
  const { home, env } = await withScript(argv[0], name);
  let screen = "";
  const terminal = { cols: 200, data: (_, bytes) => (screen += Buffer.from(bytes)) };
  const shell = Bun.spawn(argv, { cwd: home, env: { ...env, TERM: "dumb", PS1: "ready> " }, terminal });
  const lines = () => [...screen.matchAll(/GOT (.*) END\r\nready> /g)].map(([, line]) => line);
  try {
    shell.terminal.write(`${setUp}; openclaw-mac() { echo G\\OT "$@" END; }; openclaw-mac start\r`);
    for (const [at, [typed]] of ALL.entries()) {
      await waitFor(
        () => `a prompt in ${screen}`,
        () => lines().length > at,
      );
      shell.terminal.write(`openclaw-mac ${typed}\t\r`);
    }
    await waitFor(
      () => `the last line in ${screen}`,
      () => lines().length > ALL.length,
    );
    expect(lines().slice(1)).toEqual(ALL.map(([, completed]) => completed));
  } finally {
    shell.kill("SIGKILL");
    shell.terminal.close();
  }
}

test("bash completes commands, flags, values and files", () =>
  completeInTerminal(["bash", "--norc"], "script", ". ./script"));

describeWith(["zsh"], "zsh", () => {
  const zsh = ["zsh", "-f", "+o", "prompt_sp", "+o", "prompt_cr", "-o", "single_line_zle"];
  const init = "unset zle_bracketed_paste; autoload compinit; compinit -u -D";
  test("completes when sourced", () => completeInTerminal(zsh, "script", `${init}; . ./script`));
  test("completes from fpath", () => completeInTerminal(zsh, "_openclaw-mac", `fpath=($PWD $fpath); ${init}`));
});

describeWith(["fish"], "fish", () => {
  test("completes commands, flags, values and files", async () => {
    const { home, env } = await withScript("fish");
    const asks = ALL.map(([typed]) => `complete -C 'openclaw-mac ${typed}' | head -1 | cut -f1`);
    const { stdout } = await new Running(["fish", "-N", "-c", ["source script", ...asks].join("; ")], {
      cwd: home,
      env,
    }).finished();
    expect(stdout.trim().split("\n")).toEqual(CASES.map(([, completed]) => /\/.*|\S+$/.exec(completed)[0]));
  });
});

test("another shell is wrong usage", async () => {
  expect(await newProduct().cli(["completion", "tcsh"])).toMatchObject({ exitCode: 1, stdout: "" });
});

test("the ids are the real ones, and asking for them starts nothing", async () => {
  await using product = newProduct();
  const list = (kind) => product.cli(["completion-ids", kind]);
  const kinds = ["approvals", "jobs", "grants", "rules", "changes", "folders", "gateways"];
  expect(await Promise.all(kinds.map(list))).toEqual(kinds.map(() => ({ exitCode: 0, stdout: "", stderr: "" })));
  expect(existsSync(join(product.profile.profileDir, "mac-control.sock"))).toBe(false);

  await setPolicy(product, { defaults: { security: "full", ask: "off" }, agents: { guest: { ask: "always" } } });
  await product.cli(["settings", "set", "approvals.terminal", "true"]);
  await product.cli(["grants", "add", "--", "id"]);
  await product.startApp();
  using gateway = new StandInGateway();
  await product.cli(["gateway", "add", "Work", "--url", `ws://127.0.0.1:${gateway.port}`]);
  product.start("openclaw-mac", ["exec", "--", "sleep", "600"]);
  product.start("openclaw-mac", ["exec", "--agent", "guest", "--", "echo", "a\tb\n"]);
  const listings = { jobs: "jobs list", approvals: "approvals pending", grants: "grants list" };
  for (const [kind, listing] of Object.entries(listings)) {
    const first = async () => JSON.parse((await product.cli([...listing.split(" "), "--json"])).stdout)[0];
    const { id } = await waitFor(kind, first);
    expect((await list(kind)).stdout).toMatch(new RegExp(`^${id}\\t[^\\t\\n]+\\n$`));
  }
  expect((await list("gateways")).stdout).toStartWith("Work\t");

  const cwd = join(product.home, "project");
  mkdirSync(cwd);
  await product.cli(["folders", "allow", cwd]);
  for (const argv of [["touch", "new"], ["true"]]) await product.cli(["exec", "--confined", "--", ...argv], { cwd });
  const { changes } = JSON.parse((await product.cli(["changes", "--json"])).stdout);
  expect((await list("changes")).stdout).toBe(`${changes[0].id}\ttouch new\n`);
});
