import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Identity } from "../../../src/app/identity.ts";
import { SavedGateways } from "../../../src/app/saved/saved-gateways.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { State } from "../../../src/state/state.ts";

export const PATIENT = { signal: new AbortController().signal, patienceMs: Number.POSITIVE_INFINITY };

/** The app's part, in this process. Hold it with `await using`. */
export function openSaved(home) {
  const env = { HOME: home };
  const state = new State(resolveProfile(undefined, env), env);
  const identity = new Identity(state);
  const saved = new SavedGateways({ state, identity });
  const add = (fields) => saved.add({ operation: "gateway.add", ...fields }, PATIENT);
  return { state, identity, saved, add, [Symbol.asyncDispose]: () => saved.stop().then(() => state[Symbol.dispose]()) };
}

/** The result of `openclaw-mac gateway ARGS`, or its error with the exit code. */
export async function gateway(product, args, stdin = undefined) {
  const { exitCode, stdout, stderr } = await product.cli(["gateway", ...args, "--json", "--no-launch"], { stdin });
  return exitCode === 0 ? JSON.parse(stdout) : { exitCode, ...JSON.parse(stderr.trim().split("\n").at(-1)).error };
}

/** What the file store holds for saved Gateways. */
export function savedSecrets(home) {
  const dir = join(home, ".openclaw/host/secrets");
  const files = existsSync(dir) ? readdirSync(dir).filter((file) => file.startsWith("saved.")) : [];
  return files.map((file) => readFileSync(join(dir, file), "utf8"));
}

export function filesHolding(home, secret) {
  const files = [...new Bun.Glob("**").scanSync({ cwd: home, dot: true })];
  return files.filter((file) => readFileSync(join(home, file)).includes(secret));
}
