import { type Binary, runCli } from "./cli/cli.ts";

/** Set by build.ts. */
declare const BINARY: Binary;

// These can make the runtime dump its memory or change its engine, so leave before any secret is loaded.
const runtimeSwitch = Object.keys(process.env).find((name) => /^BUN_(OPTIONS$|JSC_)/.test(name) && process.env[name]);
if (runtimeSwitch) {
  console.error(`${BINARY}: refusing to start while ${runtimeSwitch} is set. Unset it for this program.`);
  process.exit(1);
}

process.exit(await runCli(BINARY, process.argv.slice(2), process.env));
