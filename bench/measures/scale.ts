import { Judge } from "../../src/exec/judge.ts";
import { EMPTY_DOCUMENT } from "../../src/policy/document.ts";
import { describeReasons } from "../../src/policy/reasons.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { State } from "../../src/state/state.ts";
import { binaryPath, type Product, Running } from "../../test/support/harness/product.ts";
import { newProduct } from "../../test/support/product.ts";
import { StandInGateway } from "../../test/support/stand-in-gateway.ts";
import { type Comparison, concurrently, type Measure, sideBySide } from "../measure.ts";
import { startPair } from "../pair.ts";
import { writeRules } from "../rules.ts";

/** Sets up a job of some size, and gives the call that is timed. */
type Job = (size: number, running: AsyncDisposableStack) => Promise<() => unknown>;

async function cli(product: Product, args: string[], stdin?: string): Promise<string> {
  const { exitCode, stdout, stderr } = await product.cli(args, { stdin });
  if (exitCode !== 0) throw new Error(`${args.join(" ")} failed: ${stderr}`);
  return stdout;
}

const requests: Job = async (count, running) => {
  const pair = running.use(await startPair());
  return () => concurrently(() => pair.run(), count, count);
};

const output: Job = async (megabytes, running) => {
  const product = running.use(newProduct());
  await product.startApp();
  const bytes = megabytes * 1e6;
  const script = `"$0" exec -- head -c ${bytes} /dev/zero | wc -c`;
  return async () => {
    const caller = new Running(["/bin/sh", "-c", script, binaryPath("openclaw-mac")], { env: product.env });
    const { stdout, stderr } = await caller.finished();
    if (Number(stdout) !== bytes) throw new Error(`${script} printed ${stdout}: ${stderr}`);
  };
};

const rules: Job = async (count) => {
  const { home, profile, env } = newProduct();
  writeRules(profile, count);
  return () => {
    using state = new State(profile, env);
    const { verdict } = new Judge(state).judge(readRunRequest({ command: ["id", "-u"], cwd: home }), EMPTY_DOCUMENT);
    if (verdict.kind !== "allow") throw new Error(`id -u: ${describeReasons(verdict.reasons)}`);
  };
};

const gateways: Job = async (count, running) => {
  const { port, token } = running.use(new StandInGateway());
  const product = running.use(newProduct());
  await product.startApp();
  const add = (n: number): Promise<string> =>
    cli(product, ["gateway", "add", `g${n}`, "--url", `ws://127.0.0.1:${port}/${n}`, "--token-stdin"], token);
  for (let n = 0; n < count; n++) await add(n);
  return async () => {
    await add(0);
    const listed = (JSON.parse(await cli(product, ["gateway", "list", "--json"])) as unknown[]).length;
    if (listed !== count) throw new Error(`${listed} of ${count} Gateways were listed.`);
  };
};

async function tenfold(job: Job, size: number, what: string): Promise<Comparison> {
  await using running = new AsyncDisposableStack();
  const [large, small] = [await job(10 * size, running), await job(size, running)];
  const title = `${(10 * size).toLocaleString("en-US")} ${what}`;
  return { title, atMost: 10, ...(await sideBySide(large, "a tenth", small, { calls: 3 })) };
}

const scale: Measure = async () => [
  await tenfold(requests, 6, "requests at once"),
  await tenfold(output, 5, "MB of output, streamed"),
  await tenfold(rules, 100, "rules, read and applied"),
  await tenfold(gateways, 6, "saved Gateways: replace one, list all"),
];

export default scale;
