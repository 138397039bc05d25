import { expect, test } from "bun:test";
import { prove } from "../../scripts/prove.ts";
import { SettingsFile } from "../../src/state/settings.ts";
import { sharedGateway } from "../support/gateway.ts";
import { DIST } from "../support/harness/product.ts";
import { newProduct } from "../support/product.ts";
import { describeWith } from "../support/programs.ts";

describeWith(["ps"], "the workflow's proof", () => {
  test.concurrent("holds for this build", async () => {
    const steps = [];
    await prove(DIST, newProduct().home, (await sharedGateway()).gateway, (step) => steps.push(step));
    expect(steps.join("\n")).toMatch(/self-test.*app runs.*child of the app.*sandbox.*Undo.*app stops$/s);
  });

  test.concurrent("fails when commands are not confined, and shows the app's log", async () => {
    const { home, profile } = newProduct();
    await new SettingsFile(profile).set("sandbox.mode", "off");
    const proof = prove(DIST, home, (await sharedGateway()).gateway, () => {});
    await expect(proof).rejects.toThrow(/A made-up key.*The app's log:.*Ready/s);
  });
});
