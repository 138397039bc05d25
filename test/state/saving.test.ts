import { afterAll, expect, test } from "bun:test";
import {
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { writePrivateFile } from "../../src/state/files/text.ts";
import { rulesPath } from "../../src/state/rules.ts";
import { askApp, traced } from "../support/exec.ts";
import { spawnScript } from "../support/processes.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";
import { waitFor } from "../support/wait.ts";

const RULES = '// mine\n{ rules: [{ decision: "deny", argv: ["touch"] }] }\n';
const DENY = '// mine\n{ tools: { exec: { security: "deny" } } }\n';
const COMMANDS = 15;

/** Each is the body of a loop. `pause` keeps the file in a state for long enough that commands meet it. */
const WAYS = {
  "truncate and write": `fs.writeFileSync(path, ""); pause(); fs.writeFileSync(path, text)`,
  "write in pieces": `fs.writeFileSync(path, text.slice(0, 8)); pause(); fs.appendFileSync(path, text.slice(8, 20)); pause(); fs.appendFileSync(path, text.slice(20))`,
  "rename away": `fs.renameSync(path, path + "~"); pause(); fs.writeFileSync(path, text); fs.rmSync(path + "~")`,
  unlink: `fs.rmSync(path); pause(); fs.writeFileSync(path, text)`,
  "replace the folder": `fs.renameSync(folder, folder + ".old"); pause(); fs.renameSync(folder + ".old", folder)`,
};

async function savingInALoop(path: string, text: string, way: string): Promise<AsyncDisposable> {
  const flag = join(scratchDir(), "running");
  const writer = spawnScript(`import fs from "node:fs";
    const [path, folder, text, flag] = ${JSON.stringify([path, dirname(path), text, flag])};
    const pause = () => Bun.sleepSync(4);
    fs.writeFileSync(flag, "");
    while (fs.existsSync(flag)) { ${way}; pause(); }`);
  await waitFor("the writer", () => existsSync(flag));
  return {
    async [Symbol.asyncDispose]() {
      rmSync(flag);
      expect(await writer.exited).toBe(0);
    },
  };
}

const product = newProduct({ OPENCLAW_CONFIG_PATH: "~/config/openclaw.json" });
const { configPath, hostDir } = product.profile;
const [rules, settings, include] = [
  rulesPath(product.profile),
  join(hostDir, "settings.json5"),
  join(dirname(configPath), "parts/tools.json5"),
];
await product.startApp();
afterAll(() => product[Symbol.asyncDispose]());

function reset(): void {
  for (const path of [rules, settings, configPath, include]) writePrivateFile(path, "{}");
}

test.each(Object.entries(WAYS))(
  "a rule holds, and other commands run, while its file is saved by: %s",
  async (_name, way) => {
    reset();
    writePrivateFile(rules, RULES);
    await using _writer = await savingInALoop(rules, RULES, way);
    const denied = traced();
    for (let sent = 0; sent < COMMANDS; sent++) {
      expect((await askApp(product, denied.argv)).error?.message).toContain("rule 1");
      expect(await askApp(product, ["true"])).toMatchObject({ ok: true });
    }
    expect(denied.ran()).toBe(false);
  },
);

test.each(Object.entries(WAYS))("the config and its include hold while they are saved by: %s", async (_name, way) => {
  for (const path of [configPath, include]) {
    reset();
    writePrivateFile(configPath, '{ $include: "parts/tools.json5" }');
    writePrivateFile(path, DENY);
    await using _writer = await savingInALoop(path, DENY, way);
    for (let sent = 0; sent < COMMANDS; sent++)
      expect((await askApp(product, ["true"])).error?.message).toBe("SYSTEM_RUN_DISABLED: security=deny");
  }
});

test.each(Object.entries(WAYS))("a setting holds while its file is saved by: %s", async (_name, way) => {
  const text = "// mine\n{ peers: { requireTeam: true } }\n";
  reset();
  writePrivateFile(settings, text);
  const denied = traced();
  await using _writer = await savingInALoop(settings, text, way);
  for (let sent = 0; sent < COMMANDS; sent++) await askApp(product, denied.argv).catch(() => {});
  expect(denied.ran()).toBe(false);
});

test.each([rules, settings, configPath, include].map((path) => [path.split("/").at(-1), path]))(
  "%s is malformed when it is empty, blank or a link to nothing",
  async (name, path) => {
    const refusal = async () => JSON.stringify(await askApp(product, ["true"]).catch(String));
    reset();
    writePrivateFile(configPath, '{ $include: "parts/tools.json5" }');
    for (const text of ["", "\ufeff \r\n"]) {
      writeFileSync(path, text);
      expect(await refusal()).toContain(`${name} is empty`);
    }
    rmSync(path);
    symlinkSync("nowhere", path);
    expect(await refusal()).toContain(`${name} is a link to nothing`);
  },
);

test("a file of only comments is no policy, once it is clear that no more is being written", async () => {
  reset();
  writeFileSync(rules, "// My rules\n");
  const denied = traced();
  const reply = askApp(product, denied.argv);
  await product.cli(["status"]);
  writeFileSync(rules, RULES);
  expect([(await reply).ok, denied.ran()]).toEqual([false, false]);
  writeFileSync(rules, "// None for now\n");
  expect((await askApp(product, denied.argv)).ok).toBe(true);
});

test("a process that starts in the middle of a save waits for it, and a deletion takes effect", async () => {
  await using own = newProduct();
  const path = rulesPath(own.profile);
  writePrivateFile(path, RULES);
  await (await own.startApp()).stop();
  renameSync(path, `${path}~`);
  await own.startApp();
  const denied = traced();
  const reply = askApp(own, denied.argv);
  // Once a later request has been answered, the command has met the gap.
  await own.cli(["status"]);
  renameSync(`${path}~`, path);
  expect((await reply).error?.message).toContain("rule 1");

  rmSync(path);
  expect(await askApp(own, denied.argv)).toMatchObject({ ok: true });
  expect(readdirSync(join(own.profile.hostDir, "seen"))).toEqual([]);
});

test("settings set writes through a link, even to a file that is empty or yet to be made", async () => {
  await using own = newProduct();
  const [link, target] = [join(own.profile.hostDir, "settings.json5"), join(own.home, "dotfiles.json5")];
  writePrivateFile(link, "");
  rmSync(link);
  symlinkSync("../../dotfiles.json5", link);
  for (const before of [undefined, "", "{ canvas: { enabled: false } }"]) {
    if (before !== undefined) writeFileSync(target, before);
    expect(await own.cli(["settings", "set", "camera.enabled", "true"])).toMatchObject({ exitCode: 0 });
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
    expect(Bun.JSON5.parse(readFileSync(target, "utf8"))).toEqual({
      ...Bun.JSON5.parse(before || "{}"),
      camera: { enabled: true },
    });
  }
});
