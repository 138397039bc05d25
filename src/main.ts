import { runCli } from "./cli/cli.ts";

// The two binaries are one program, which is compiled once.
const binary = process.execPath.endsWith("/OpenClaw") ? "OpenClaw" : "openclaw-mac";

// These can make the runtime dump its memory or change its engine, so leave before any secret is loaded.
const runtimeSwitch = Object.keys(process.env).find((name) => /^BUN_(OPTIONS$|JSC_)/.test(name) && process.env[name]);
if (runtimeSwitch) {
  console.error(`${binary}: refusing to start while ${runtimeSwitch} is set. Unset it for this program.`);
  process.exit(1);
}

process.exit(await runCli(binary, process.argv.slice(2), process.env));
