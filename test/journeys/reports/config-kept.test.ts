// The Gateways are stand-ins: only the file matters here.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { standIn } from "../../gateway/support.ts";
import { json } from "../../policy/grants/support.ts";
import { newProduct } from "../../support/product.ts";
import { waitFor } from "../../support/wait.ts";

test("a run leaves the config's bytes alone, and primary set changes only its own keys", async () => {
  using local = standIn();
  using remote = standIn();
  await using product = newProduct();
  const { configPath } = product.profile;
  const text = () => readFileSync(configPath, "utf8");
  const original = `// Mine.\r\n{ gateway: { mode: "local", port: ${local.port}, auth: { token: "kept" }, }, ui: { a: 1 } }\r\n`;
  writePrivateFile(configPath, original);
  const app = await product.startApp(["--headless"]);
  await waitFor("the Gateway", async () => (await json(product, "status")).primary.connection.state === "connected");
  await app.stop();
  expect(text()).toBe(original);

  await product.startApp();
  const set = (stdin) => product.cli(["primary", "set", "--direct-url", remote.url, "--token-stdin"], { stdin });
  expect(await set("\x1b[32mtoken\x1b[0m")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("control") });
  expect(text()).toBe(original);

  writePrivateFile(configPath, original.replace("a: 1", "a: 2"));
  expect((await set("fresh")).exitCode).toBe(0);
  expect(text()).toStartWith("// Mine.\r\n");
  expect(Bun.JSON5.parse(text())).toEqual({
    gateway: {
      mode: "remote",
      port: local.port,
      auth: { token: "kept" },
      remote: { transport: "direct", url: remote.url, token: "fresh" },
    },
    ui: { a: 2 },
  });
});

test("a value that is wrong because its variable is not set names the variable", async () => {
  await using product = newProduct();
  writePrivateFile(product.profile.configPath, `{ tools: { exec: { security: "\${LEVEL}" } }, other: "\${UNUSED}" }`);
  const { stderr } = await product.cli(["policy", "show"]);
  expect(stderr).toMatch(/tools\.exec\.security.*LEVEL.* not set.*\.env/);
  expect(stderr).not.toContain("UNUSED");
});
