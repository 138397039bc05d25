import { randomInt } from "node:crypto";
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { CACHE_DIR } from "../../../../scripts/install-once.ts";
import { codeOf } from "../../../../src/base/failure.ts";

const SWITCHES = [
  "DO_NOT_TRACK",
  "OPENCLAW_OFFLINE",
  "OPENCLAW_NO_RESPAWN",
  "OPENCLAW_NO_AUTO_UPDATE",
  "OPENCLAW_DISABLE_BONJOUR",
  "OPENCLAW_SKIP_CHANNELS",
  "OPENCLAW_SKIP_CRON",
  "OPENCLAW_SKIP_GMAIL_WATCHER",
  "OPENCLAW_SKIP_BROWSER_CONTROL_SERVER",
  "OPENCLAW_SKIP_STARTUP_MODEL_PREWARM",
];

/**
 * The whole environment of one of upstream's processes. Nothing is inherited, so the user's own
 * installation and provider keys stay out of reach. The plugin catalogue fetch has no off switch:
 * naming a loopback port of ours as the proxy makes it fail at once, without a DNS lookup.
 */
export function offlineEnvironment(node: string, stateDir: string, proxyPort: number): Record<string, string> {
  const home = join(stateDir, "home");
  const tmp = join(stateDir, "tmp");
  for (const dir of [home, tmp]) mkdirSync(dir, { recursive: true, mode: 0o700 });
  return {
    ...Object.fromEntries(SWITCHES.map((name) => [name, "1"])),
    PATH: `${dirname(node)}:/usr/bin:/bin`,
    HOME: home,
    TMPDIR: tmp,
    NODE_COMPILE_CACHE: join(CACHE_DIR, "compile-cache"),
    OPENCLAW_STATE_DIR: stateDir,
    OPENCLAW_CONFIG_PATH: join(stateDir, "openclaw.json"),
    OPENCLAW_EXEC_SHELL_SNAPSHOT: "0",
    OPENCLAW_PROXY_ACTIVE: "1",
    HTTPS_PROXY: `http://127.0.0.1:${proxyPort}`,
    NO_PROXY: "127.0.0.1,localhost,::1",
  };
}

/** A loopback port on which nothing listens just now. It is below those that the system gives to outgoing connections. */
export function freePort(): number {
  for (;;) {
    const port = randomInt(20_000, 32_768);
    try {
      Bun.listen({ hostname: "127.0.0.1", port, socket: { data() {} } }).stop(true);
      return port;
    } catch (error) {
      if (codeOf(error) !== "EADDRINUSE") throw error;
    }
  }
}
