// Runs every property of the test suite for longer, from a new seed. Further arguments choose files by name.
import { join } from "node:path";
import { parseArgs } from "node:util";
import { readText } from "../../../src/state/files/text.ts";

const ROOT = join(import.meta.dir, "../../..");
/** Only a bound on hangs, beyond a property's own time. */
const SPARE_SECONDS = 300;

const { values, positionals } = parseArgs({
  options: {
    seed: { type: "string", default: String(Math.floor(Math.random() * 2 ** 30)) },
    seconds: { type: "string", default: "5" },
  },
  allowPositionals: true,
});
const { seed, seconds } = values;
const files = [...new Bun.Glob("test/**/*.test.ts").scanSync(ROOT)]
  .filter((file) => positionals.length === 0 || positionals.some((part) => file.includes(part)))
  .filter((file) => readText(join(ROOT, file))?.includes('/rounds.ts"'));
if (![seed, seconds].every((text) => /^\d+$/.test(text)) || files.length === 0) {
  console.error("Usage: bun run fuzz [--seed N] [--seconds N] [part of the name of a file with properties]");
  process.exit(1);
}

console.log(`Seed ${seed}, ${seconds} s for each property.`);
const timeout = `--timeout=${(Number(seconds) + SPARE_SECONDS) * 1000}`;
const exitCode = await Bun.spawn([process.execPath, "test", timeout, ...files.sort().map((file) => `./${file}`)], {
  cwd: ROOT,
  env: { ...process.env, FUZZ_SEED: seed, FUZZ_SECONDS: seconds },
  stdio: ["ignore", "inherit", "inherit"],
}).exited;
if (exitCode !== 0) console.log("To repeat a failure, with the seed that it names: bun run fuzz --seed N --seconds 0");
process.exit(exitCode);
