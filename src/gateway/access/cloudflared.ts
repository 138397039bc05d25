import { mkdirSync, rmSync } from "node:fs";
import { Failure } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { type RunOptions, type RunResult, runCommand } from "../../process/run.ts";
import type { Environment } from "../../state/profile.ts";
import type { ForwardProxy } from "../dial/proxy.ts";

const SIGN_IN_TIMEOUT_MS = 300_000;
const VERSION_TIMEOUT_MS = 15_000;
/** The first with `--auto-close`. */
const OLDEST_VERSION = "2025.8.1";
/** What it takes to open a browser on Linux. */
const DESKTOP_VARIABLES = ["DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"];

export interface CloudflaredOptions {
  searchPath: string;
  env: Environment;
  /** Made afresh for each run and then deleted, since cloudflared keeps a copy of the token in its home. */
  home: string;
  proxy?: ForwardProxy;
  timeoutMs?: number;
}

/** Cloudflare's own program, which opens the browser and collects the token. */
export class Cloudflared {
  private readonly path: string | null;
  private version: string | undefined;

  constructor(
    private readonly options: CloudflaredOptions,
    private readonly signal: AbortSignal,
  ) {
    this.path = Bun.which("cloudflared", { PATH: options.searchPath });
  }

  /** Also without the program: only a host that turns out to use Access needs it. */
  async userAgent(): Promise<string> {
    const printed = this.path ? (await this.run(["--version"], { timeoutMs: VERSION_TIMEOUT_MS })).stdout : "";
    this.version = /\d+\.\d+\.\d+/.exec(printed)?.[0];
    return `cloudflared/${this.version ?? "unknown"}`;
  }

  /** Resolves with the token. No output is quoted in an error: it may hold the token. */
  async login(app: URL): Promise<string> {
    if (this.version && Bun.semver.order(this.version, OLDEST_VERSION) < 0) {
      throw new Failure(
        "operation_failed",
        `${this.path} is version ${this.version}, and browser sign-in needs ${OLDEST_VERSION} or later. Update it ("brew upgrade cloudflared" on macOS).`,
      );
    }
    const { timeoutMs = SIGN_IN_TIMEOUT_MS } = this.options;
    const args = ["access", "login", `--app=${app.href}`, "--no-verbose", "--auto-close"];
    const { exitCode, signal, timedOut, stdout } = await this.run(args, { timeoutMs, onOutput: logSignInPage(app) });
    if (timedOut)
      throw new Failure("operation_failed", `The sign-in was not finished within ${timeoutMs / 1000} s. Try again.`);
    if (exitCode === 0) return stdout.trim();
    throw new Failure(
      "operation_failed",
      `cloudflared ended with ${signal ?? `status ${exitCode}`}. To see why, run: cloudflared access login ${app.origin}`,
    );
  }

  private async run(args: string[], limits: Pick<RunOptions, "timeoutMs" | "onOutput">): Promise<RunResult> {
    if (!this.path) {
      throw new Failure(
        "operation_failed",
        'cloudflared is not installed, and browser sign-in needs it. Install it ("brew install cloudflared" on macOS), or add its directory to the setting exec.path.',
      );
    }
    const { home, proxy } = this.options;
    const desktop = Object.fromEntries(DESKTOP_VARIABLES.map((name) => [name, this.options.env[name]]));
    const env = {
      ...desktop,
      HTTPS_PROXY: proxy && proxyUrl(proxy),
      HOME: home,
      TMPDIR: home,
      PATH: "/usr/bin:/bin:/usr/sbin:/sbin",
    };
    const clear = (): void => rmSync(home, { recursive: true, force: true });
    clear();
    mkdirSync(home, { recursive: true, mode: 0o700 });
    try {
      return await runCommand({ argv: [this.path, ...args], cwd: home, env, signal: this.signal, ...limits });
    } finally {
      clear();
    }
  }
}

function proxyUrl({ origin, login }: ForwardProxy): string {
  return login ? origin.replace("//", `//${encodeURIComponent(login).replace("%3A", ":")}@`) : origin;
}

/** Where no browser opens, the user can take the page from the log to another machine. It holds only a public key. */
function logSignInPage(app: URL): RunOptions["onOutput"] {
  return async (stream, bytes) => {
    const words = stream === "stderr" ? Buffer.from(bytes).toString().split(/\s+/) : [];
    const page = words.find((word) => word.startsWith(`${app.origin}/cdn-cgi/access/cli?`));
    if (page) log.info(`Sign in at ${page}`);
  };
}
