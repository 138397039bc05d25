import { expect, test } from "bun:test";
import { Turn } from "../../src/process/turn.ts";
import { newProduct } from "../support/product.ts";
import { StandInGateway } from "../support/stand-in-gateway.ts";

test("turns go in order, each once the last is over, and one that was given up holds nobody", async () => {
  const [first, givenUp, last] = [new Turn(), new Turn(), new Turn()];
  const begun = [];
  const taken = [first, givenUp, last].map((turn, index) => turn.take().then(() => begun.push(index)));
  givenUp[Symbol.dispose]();
  await first.take();
  await new Promise(setImmediate);
  expect(begun).toEqual([0]);
  first[Symbol.dispose]();
  await Promise.all(taken);
  last[Symbol.dispose]();
  expect(begun).toEqual([0, 1, 2]);
});

test("a reader that never finishes does not keep the next one waiting for ever", async () => {
  using stalled = new Turn();
  using next = new Turn();
  await stalled.take();
  expect(await next.take().then(() => "begun")).toBe("begun");
});

test("a crowd of loud commands is served through the node host, each with its own output", async () => {
  using gateway = new StandInGateway();
  await using product = newProduct();
  await product.startApp();
  product.startNodeHost({ gateway, displayName: "loud" });
  const letters = [..."abcdefghijkl"];
  const run = async (letter) => {
    const command = ["/bin/sh", "-c", `head -c 700000 /dev/zero | tr '\\0' ${letter}; head -c 700000 /dev/zero >&2`];
    const { payload } = await gateway.invoke("system.run", { command });
    return payload.stdout === letter.repeat(700_000) && payload.stderr === "\0".repeat(700_000) && letter;
  };
  expect(await Promise.all(letters.map(run))).toEqual(letters);
});
