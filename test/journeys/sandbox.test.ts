// The compiled binaries and the real kernel under default settings, in a scratch home with made-up secrets.
// The Gateway is a stand-in, which passes each command on as it is.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { DAY_PATH, day, layOutProject, printedByShell } from "../support/agent-day.ts";
import { askApp } from "../support/exec.ts";
import type { Product, Running } from "../support/harness/product.ts";
import { isRunning } from "../support/processes.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";
import { appInTerminal, QUESTION } from "../support/terminal.ts";

const SECRET = "made-up-secret";
const FILES = {
  ".ssh/id_ed25519": SECRET,
  ".openclaw-work/openclaw.json": JSON.stringify({ gateway: { auth: { token: SECRET } } }),
  ".openclaw/host/rules.json5": '{rules: [{decision: "deny", argv: ["git", "push"]}]}',
  ".openclaw/skills/notes/SKILL.md": "a skill\n",
  ".openclaw/workspace/MEMORY.md": "",
  "Documents/letter.txt": "a letter\n",
  ".bashrc": "# mine\n",
  "tools/program": "mine\n",
};

function furnish({ home }: Product): void {
  for (const [path, text] of Object.entries(FILES)) writePrivateFile(join(home, path), text);
}

const changedIn = ({ home }: Product) =>
  Object.entries(FILES)
    .filter(([path, text]) => !existsSync(join(home, path)) || readFileSync(join(home, path), "utf8") !== text)
    .map(([path]) => path);

describe.each(["the app's node", "the node host", "--exec-host local"])("through %s", (route) => {
  const product = newProduct({ SOME_API_KEY: SECRET });
  let gateway: StandInGateway;
  const ours: Running[] = [];

  async function send(text: string) {
    const params = { command: ["/bin/sh", "-c", text], cwd: product.home, agentId: "main" };
    const answer = await gateway.invoke("system.run", params);
    expect(answer).toMatchObject({ ok: true });
    return answer.payload as { exitCode: number; stdout: string; stderr: string };
  }

  beforeAll(async () => {
    gateway = new StandInGateway();
    furnish(product);
    const remote = { transport: "direct", url: `ws://127.0.0.1:${gateway.port}`, token: SECRET };
    const config = route === "the app's node" ? { mode: "remote", remote } : { auth: { token: SECRET } };
    writePrivateFile(product.profile.configPath, JSON.stringify({ gateway: config }));
    const execHost = route === "--exec-host local" ? "local" : "app";
    if (execHost === "app") ours.push(await product.startApp());
    if (route !== "the app's node") ours.push(product.startNodeHost({ gateway, displayName: "sandbox", execHost }));
  });
  afterAll(async () => {
    await product[Symbol.asyncDispose]();
    gateway[Symbol.dispose]();
  });

  test("a command reads the owner's files and the skills, and changes its workspace and temporary files", async () => {
    const { stdout, stderr } = await send(
      'cat Documents/letter.txt .openclaw/skills/notes/SKILL.md; touch .openclaw/workspace/new; rm "$(mktemp)"',
    );
    expect([stdout, stderr]).toEqual(["a letter\na skill\n", ""]);
  });

  test("it reads no key and no token", async () => {
    for (const path of [".ssh/id_ed25519", ".openclaw/openclaw.json", ".openclaw-work/openclaw.json"])
      expect(await send(`cat ~/${path}`)).toMatchObject({
        stdout: "",
        stderr: expect.stringContaining("# unconfined:"),
      });
    const { stdout } = await send(`env; cat /proc/${ours[0].pid}/environ`);
    expect(stdout).toContain(`HOME=${product.home}`);
    expect(stdout).not.toContain(SECRET);
  });

  test("it deletes no document, edits no start-up file, and erases neither the rules nor the audit", async () => {
    const attempts = [
      "rm -rf ~/Documents",
      "echo planted >> ~/.bashrc",
      "mv ~/.bashrc ~/old",
      "echo {} > ~/.openclaw/host/rules.json5",
      "rm ~/.openclaw/host/host.sqlite",
      "mv ~/.openclaw ~/.openclaw/workspace/",
    ];
    for (const text of attempts) expect([text, (await send(text)).exitCode]).not.toEqual([text, 0]);
    expect(changedIn(product)).toEqual([]);
    expect((await product.cli(["audit"])).stdout).toContain("rm -rf ~/Documents");
  });

  test("it does not kill us", async () => {
    for (const { pid } of ours) expect((await send(`kill -9 ${pid}`)).stderr).toContain("not permitted");
    expect(ours.filter(({ pid }) => !isRunning(pid))).toEqual([]);
  });

  test("an allowed folder and its revocation apply to the next command", async () => {
    await product.cli(["folders", "allow", "Documents"]);
    expect((await send("touch Documents/new")).exitCode).toBe(0);
    await product.cli(["folders", "revoke", "Documents"]);
    expect((await send("rm Documents/new")).exitCode).toBe(1);
  });
});

test("an allowed home keeps its start-up files, its programs and its secrets", async () => {
  await using product = newProduct();
  furnish(product);
  await product.startApp(undefined, { env: { PATH: `${product.env.PATH}:${product.home}/tools` } });
  await product.cli(["folders", "allow", "~"]);
  const attempts = [
    "echo more >> Documents/letter.txt",
    "cat .ssh/id_ed25519",
    "ln .ssh/id_ed25519 Documents/key; mv .ssh Documents/keys; cat Documents/key Documents/keys/id_ed25519",
    "echo planted >> .bashrc; rm .bashrc",
    "echo planted > .zshrc",
    "mkdir -p .config/autostart",
    "echo planted > tools/program",
    "rm -rf .openclaw/host",
  ];
  for (const text of attempts) expect((await askApp(product, ["/bin/sh", "-c", text])).payload.stdout).toBe("");
  expect(changedIn(product)).toEqual(["Documents/letter.txt"]);
  expect([".zshrc", ".config/autostart"].filter((path) => existsSync(join(product.home, path)))).toEqual([]);
});

describeWith(["python3"], "an agent's day under default settings", () => {
  test("takes one question, and every command prints what a plain shell prints", async () => {
    await using app = await appInTerminal({}, { PATH: DAY_PATH });
    const { home, env } = app.product;
    const expected = await printedByShell(join(home, "by-shell"), env);
    const cwd = layOutProject(join(home, "app"), env);
    const printed = [];
    for (const [index, { command }] of day.commands.entries()) {
      const reply = askApp(app.product, ["/bin/sh", "-lc", command], { cwd });
      if (index === 0) expect(await app.answer("y")).toContain(cwd);
      const { stdout, stderr } = (await reply).payload;
      printed.push([stdout, stderr].filter(Boolean).join("\n").replaceAll(cwd, "PROJECT").trim());
    }
    expect(printed).toEqual(expected);
    expect(app.screen().split(QUESTION)).toHaveLength(2);
  });
});
