import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { VERSION } from "../../src/base/version.ts";
import { loadAllCommands } from "../../src/cli/commands.ts";
import { newProduct } from "../support/product.ts";

test("--version prints the version, as text or as JSON", async () => {
  const product = newProduct();
  expect(await product.cli(["--version"])).toEqual({ exitCode: 0, stdout: `openclaw-mac ${VERSION}\n`, stderr: "" });
  expect(JSON.parse((await product.cli(["--json", "--version"])).stdout)).toEqual({ version: VERSION });
});

test("every command has help with an example, uncoloured in a pipe, and help changes nothing", async () => {
  const product = newProduct();
  const overview = (await product.cli(["help"])).stdout;
  for (const [name, target] of await loadAllCommands()) {
    expect(overview).toContain(target.description);
    const paths = "commands" in target ? Object.keys(target.commands).map((sub) => [name, sub]) : [[name]];
    for (const path of paths) {
      const { exitCode, stdout } = await product.cli([...path, "--help"]);
      expect(exitCode).toBe(0);
      expect(stdout.split("EXAMPLES")[1]).toContain(`openclaw-mac ${name}`);
      expect(stdout).toBe(Bun.stripANSI(stdout));
    }
  }
  expect(existsSync(product.profile.stateDir)).toBe(false);
});

test("global flags work before and after the command, with a space or an equals sign", async () => {
  const product = newProduct();
  await product.cli(["--profile", "work", "settings", "set", "camera.enabled", "true"]);
  expect((await product.cli(["settings", "get", "--json", "camera.enabled", "--profile=work"])).stdout).toBe("true\n");
  expect(existsSync(join(product.home, ".openclaw-work/host/settings.json5"))).toBe(true);
  expect((await product.cli(["settings", "get", "camera.enabled"])).stdout).toBe("false\n");
});

test.each([
  [["frobnicate"], "usage", "Unknown command"],
  [["constructor"], "usage", "Unknown command"],
  [["settings", "toString"], "usage", "settings takes"],
  [["settings", "list", "--bogus"], "usage", "Unknown flag --bogus"],
  [["settings", "list", "surplus"], "usage", "Too many arguments"],
  [["settings", "get"], "usage", "Missing KEY"],
  [["settings", "list", "--profile"], "usage", "needs a value"],
  [["settings", "list", "--profile", "a", "--profile", "b"], "usage", "given twice"],
  [["settings", "list", "--profile", "Work"], "invalid_profile", "not a profile name"],
  [["node", "run", "--port", "70000"], "usage", "whole number"],
  [["node", "run", "--exec-host", "either"], "usage", "app or local"],
])("%j is refused", async (args, code, phrase) => {
  const { exitCode, stdout, stderr } = await newProduct().cli(["--json", ...args]);
  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: "" });
  expect(JSON.parse(stderr)).toEqual({ ok: false, error: { code, message: expect.stringContaining(phrase) } });
});
