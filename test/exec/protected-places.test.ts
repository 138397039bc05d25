// A listing that waits for the test stands in for macOS's question about a protected folder.
import { expect, test } from "bun:test";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Authorizer } from "../../src/exec/authorizer.ts";
import { Judge } from "../../src/exec/judge.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { touchPlacesWith } from "../../src/state/files/protected-places.ts";
import { neverBlock } from "../../src/state/files/waiting.ts";
import { State } from "../../src/state/state.ts";
import { newProduct, setPolicy } from "../support/product.ts";
import { waitFor } from "../support/wait.ts";

function mac() {
  const product = newProduct();
  const { home } = product;
  for (const name of ["Documents/project", "Desktop", "plain"]) mkdirSync(join(home, name), { recursive: true });
  writeFileSync(join(home, "Documents/tool.sh"), "", { mode: 0o755 });
  symlinkSync("Documents/project", join(home, "link"));
  const held = new DisposableStack();
  const state = held.use(new State(product.profile, product.env));
  const [asked, answer] = [[], Promise.withResolvers()];
  held.use(neverBlock());
  held.use(
    touchPlacesWith((place) => {
      asked.push(place.slice(home.length + 1));
      return answer.promise;
    }),
  );
  const authorizer = new Authorizer(new Judge(state), {});
  const authorize = (command: string[], cwd: string, signal = new AbortController().signal) =>
    authorizer.authorize(readRunRequest({ command, cwd: join(home, cwd), agentId: "main" }), { signal });
  return { product, state, asked, answer, authorize, [Symbol.dispose]: () => held.dispose() };
}

test.each([
  ["its directory", ["true"], "Documents/project"],
  ["a link", ["true"], "link"],
  ["its program", ["../Documents/tool.sh"], "plain"],
  ["its script", ["sh", "../Documents/tool.sh"], "plain"],
  ["a cd", ["sh", "-c", "cd ../Documents && ls"], "plain"],
])("a command that reaches Documents by %s waits for one answer, while others go on", async (_way, command, cwd) => {
  using app = mac();
  let settled = 0;
  const waiting = [1, 2].map(() => app.authorize(command, cwd).finally(() => settled++));
  await waitFor("the question", () => app.asked.length > 0);
  expect(await app.authorize(["true"], "plain")).toMatchObject({ kind: "launch" });
  expect([settled, app.asked.length]).toEqual([0, 1]);
  app.answer.reject(new Error("EPERM"));
  expect(await Promise.all(waiting)).toMatchObject([{ kind: "launch" }, { kind: "launch" }]);
});

test("an allowed home is reached before its checkpoint, and the verdict is that of the moment after", async () => {
  using app = mac();
  await app.state.folders.allow(app.product.home, { origin: "cli" });
  const waiting = app.authorize(["true"], "plain");
  await waitFor("the question", () => app.asked.length > 0);
  await setPolicy(app.product, { defaults: { security: "deny" } });
  app.answer.resolve();
  await expect(waiting).rejects.toMatchObject({ code: "security-deny" });
  expect(app.asked).toEqual(["Desktop", "Documents", "Downloads", "Library/Mobile Documents"]);
});

test("a caller who leaves stops waiting", async () => {
  using app = mac();
  const caller = new AbortController();
  const waiting = app.authorize(["true"], "Desktop", caller.signal);
  await waitFor("the question", () => app.asked.length > 0);
  caller.abort(new Error("left"));
  await expect(waiting).rejects.toThrow("left");
});
