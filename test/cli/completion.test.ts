import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Running } from "../support/harness/product.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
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
];

async function withScript(shell: string, name = "script") {
  const product = newProduct();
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
    for (const [at, [typed]] of CASES.entries()) {
      await waitFor(
        () => `a prompt in ${screen}`,
        () => lines().length > at,
      );
      shell.terminal.write(`openclaw-mac ${typed}\t\r`);
    }
    await waitFor(
      () => `the last line in ${screen}`,
      () => lines().length > CASES.length,
    );
    expect(lines().slice(1)).toEqual(CASES.map(([, completed]) => completed));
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
    const asks = CASES.map(([typed]) => `complete -C 'openclaw-mac ${typed}' | head -1 | cut -f1`);
    const { stdout } = await new Running(["fish", "-N", "-c", ["source script", ...asks].join("; ")], {
      cwd: home,
      env,
    }).finished();
    expect(stdout.trim().split("\n")).toEqual(CASES.map(([, completed]) => completed.split(" ").at(-1)));
  });
});

test("another shell is wrong usage", async () => {
  expect(await newProduct().cli(["completion", "tcsh"])).toMatchObject({ exitCode: 1, stdout: "" });
});
