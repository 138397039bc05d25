import { expect, test } from "bun:test";
import { join } from "node:path";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { newProduct } from "../../support/product.ts";

test.each([
  [["git", "push --force"], "argv.1: holds two words"],
  [["git", "push", "\u2014force"], "argv.2: has a typographic dash"],
  [["git", "\u201cpush\u201d"], "argv.1: has a typographic dash or quote"],
  [["git", "push\u200b"], "invisible space"],
  [["git", " push\u00a0", "--force"], "(deny git push --force) matches"],
])("a rule typed as %j still stops the command, and says: %s", async (argv, reason) => {
  await using product = newProduct();
  writePrivateFile(
    join(product.profile.hostDir, "rules.json5"),
    JSON.stringify({ rules: [{ decision: "deny", argv }] }),
  );
  const { stdout } = await product.cli(["policy", "check", "--json", "--", "git", "push", "--force"]);
  expect(JSON.parse(stdout)).toMatchObject({ verdict: "deny", reasons: [expect.stringContaining(reason)] });
});
