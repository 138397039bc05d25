import { rmSync } from "node:fs";
import { join } from "node:path";
import { ownUid } from "../ffi/libc.ts";
import type { Environment } from "../state/profile.ts";
import { Control, complaintOf, type Job, type Manager, noManager, SIGNATURE } from "./manager.ts";

const RESTART_SECONDS = 10;
const GRAPHICAL = "graphical-session.target";

function quoted(word: string): string {
  const escaped = word
    .replace(/["\\]/g, "\\$&")
    .replaceAll("%", "%%")
    .replace(/[^ -~\x80-\uffff]/g, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return `"${escaped}"`;
}

function unquoted(word: string): string {
  return word.replace(/%(%)|\\x(..)|\\(.)/g, (_, percent, hex, char) =>
    hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (percent ?? char),
  );
}

/** The leading colon keeps systemd from expanding `$`. */
function commandLine(argv: Job["argv"]): string {
  // systemd takes these characters in an argument, but not in the program's path.
  const launcher = /["'\\\p{Cc}]/u.test(argv[0]) ? ["/bin/sh", "-c", 'exec "$0" "$@"'] : [];
  return `:${[...launcher, ...argv].map(quoted).join(" ")}`;
}

/** Unless the user lingers, their services end with their last session, such as one over SSH. */
export async function lingerNotice(env: Environment): Promise<string | undefined> {
  const loginctl = Bun.which("loginctl", { PATH: env.PATH || "/usr/bin" });
  if (!loginctl) return undefined;
  const { stdout } = await new Control([loginctl], env).attempt("show-user", `${ownUid()}`, "--property=Linger");
  if (stdout.trim() !== "Linger=no") return undefined;
  return 'The service will stop when you log out. To keep it running, run "sudo loginctl enable-linger $USER".';
}

/** A user unit. */
export class Systemd implements Manager {
  readonly name = "systemd";
  readonly path: string;
  readonly log: string;
  private readonly unit: string;

  constructor(
    private readonly systemctl: Control,
    label: string,
    configHome: string,
  ) {
    this.unit = `${label}.service`;
    this.path = join(configHome, "systemd/user", this.unit);
    this.log = `journalctl --user -u ${this.unit}`;
  }

  async reach(): Promise<void> {
    const result = await this.systemctl.attempt("show", "--property=Version");
    if (result.exitCode === 0) return;
    throw noManager(
      `Your systemd user manager does not answer (${complaintOf(result)}).`,
      'Log in as this user, not through su or sudo, or run "loginctl enable-linger", and try again.',
    );
  }

  async render({ kind, argv, env }: Job): Promise<string> {
    // Not every desktop starts this target, and a unit that waited for it there would never run.
    const graphical = kind === "app" && (await this.systemctl.attempt("is-active", GRAPHICAL)).exitCode === 0;
    return [
      `# ${SIGNATURE}`,
      "[Unit]",
      `Description=OpenClaw ${kind === "app" ? "app" : "node host"}`,
      ...(graphical ? [`After=${GRAPHICAL}`, `PartOf=${GRAPHICAL}`] : []),
      "",
      "[Service]",
      "Type=exec",
      `ExecStart=${commandLine(argv)}`,
      ...Object.entries(env).map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`),
      "Restart=on-failure",
      `RestartSec=${RESTART_SECONDS}`,
      // SIGTERM reaches us alone, so that we can end our commands and answer for them.
      "KillMode=mixed",
      // Otherwise the whole service stops when the kernel kills one command for its memory.
      "OOMPolicy=continue",
      "",
      "[Install]",
      `WantedBy=${graphical ? GRAPHICAL : "default.target"}`,
      "",
    ].join("\n");
  }

  async enable(now: boolean): Promise<void> {
    // Unlike "enable", this drops the link from an earlier target. Both reload the units.
    await this.systemctl.run("reenable", this.unit);
    if (now) await this.systemctl.run("restart", this.unit);
  }

  async remove(now: boolean): Promise<void> {
    await this.systemctl.run("disable", ...(now ? ["--now"] : []), this.unit);
    rmSync(this.path);
    await this.systemctl.run("daemon-reload");
  }

  argvIn(text: string): string[] {
    const line = text.split("\n").find((line) => line.startsWith("ExecStart=")) ?? "";
    return [...line.matchAll(/"((?:\\.|[^"\\])*)"/g)].map(([, word = ""]) => unquoted(word));
  }

  async start(): Promise<void> {
    await this.systemctl.run("start", this.unit);
  }

  async stop({ wait }: { wait: boolean }): Promise<void> {
    await this.systemctl.run("stop", ...(wait ? [] : ["--no-block"]), this.unit);
  }

  async isLoaded(): Promise<boolean> {
    return (await this.systemctl.attempt("is-enabled", this.unit)).exitCode === 0;
  }

  async pid(): Promise<number | undefined> {
    return Number(await this.systemctl.run("show", "--property=MainPID", "--value", this.unit)) || undefined;
  }
}
