import { mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { bundleHolding, bundleInfo } from "../api/app-bundle.ts";
import { Failure } from "../base/failure.ts";
import { ownUid } from "../ffi/libc.ts";
import { type Control, complaintOf, type Job, type Manager, noManager, SIGNATURE } from "./manager.ts";

const RESTART_SECONDS = 10;
/** Longer than we take to end our commands and our Gateway. launchd's default depends on the system, and may be shorter. */
const EXIT_SECONDS = 25;
const UNLOAD_TIMEOUT_MS = (EXIT_SECONDS + 5) * 1000;
const UNLOAD_POLL_MS = 100;

type PlistValue = string | number | boolean | readonly string[] | { readonly [key: string]: PlistValue };

function xmlText(text: string): string {
  if (/[^\t\n\r -\ufffd]/.test(text))
    throw new Failure("usage", `A plist cannot hold the control character in ${JSON.stringify(text)}. Remove it.`);
  return text.replace(/[&<>\r]/g, (char) => `&#${char.charCodeAt(0)};`);
}

function plistLines(value: PlistValue): string[] {
  if (typeof value === "string") return [`<string>${xmlText(value)}</string>`];
  if (typeof value === "number") return [`<integer>${value}</integer>`];
  if (typeof value === "boolean") return [`<${value}/>`];
  const [tag, lines] = Array.isArray(value)
    ? ["array", value.flatMap(plistLines)]
    : ["dict", Object.entries(value).flatMap(([key, inner]) => [`<key>${key}</key>`, ...plistLines(inner)])];
  return [`<${tag}>`, ...lines.map((line) => `\t${line}`), `</${tag}>`];
}

/** A LaunchAgent. launchd reads the folder at each login, so the file alone is "launch at login". */
export class Launchd implements Manager {
  readonly name = "launchd";
  readonly path: string;
  private readonly domain = `gui/${ownUid()}`;
  private readonly target: string;

  constructor(
    private readonly launchctl: Control,
    private readonly label: string,
    private readonly home: string,
    readonly log: string,
  ) {
    this.path = join(home, "Library/LaunchAgents", `${label}.plist`);
    this.target = `${this.domain}/${label}`;
  }

  async reach(): Promise<void> {
    const result = await this.launchctl.attempt("print", this.domain);
    if (result.exitCode === 0) return;
    throw noManager(
      `launchd has no login session for you (${complaintOf(result)}).`,
      "Log in at the Mac's screen, and try again.",
    );
  }

  async render({ argv, env }: Job): Promise<string> {
    const bundle = bundleHolding(argv[0]);
    const bundleId = bundle && bundleInfo(bundle, "CFBundleIdentifier");
    const agent = {
      Label: this.label,
      // By this, Login Items and Local Network privacy count the job as the app.
      ...(bundleId ? { AssociatedBundleIdentifiers: [bundleId] } : {}),
      ProgramArguments: argv,
      EnvironmentVariables: env,
      WorkingDirectory: this.home,
      RunAtLoad: true,
      KeepAlive: { SuccessfulExit: false },
      ThrottleInterval: RESTART_SECONDS,
      ExitTimeOut: EXIT_SECONDS,
      // Otherwise launchd throttles the CPU and I/O of every command that we run.
      ProcessType: "Interactive",
      StandardOutPath: this.log,
      StandardErrorPath: this.log,
    };
    const head = ['<?xml version="1.0" encoding="UTF-8"?>', `<!-- ${SIGNATURE} -->`, '<plist version="1.0">'];
    return [...head, ...plistLines(agent), "</plist>", ""].join("\n");
  }

  async enable(now: boolean): Promise<void> {
    mkdirSync(dirname(this.log), { recursive: true, mode: 0o700 });
    await this.launchctl.run("enable", this.target);
    if (!now) return;
    await this.unload();
    await this.launchctl.run("bootstrap", this.domain, this.path);
  }

  async remove(now: boolean): Promise<void> {
    if (now) await this.unload();
    rmSync(this.path);
  }

  argvIn(text: string): string[] {
    const list = /<key>ProgramArguments<\/key>(.*?)<\/array>/s.exec(text)?.[1] ?? "";
    return [...list.matchAll(/<string>([^<]*)/g)].map(([, word = ""]) =>
      word.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(Number(code))),
    );
  }

  async start(): Promise<void> {
    if (await this.isLoaded()) await this.launchctl.run("kickstart", this.target);
    else await this.launchctl.run("bootstrap", this.domain, this.path);
  }

  async stop({ wait }: { wait: boolean }): Promise<void> {
    if (wait) await this.unload();
    // It reports a failure while the job is still ending.
    else if (await this.isLoaded()) await this.launchctl.attempt("bootout", this.target);
  }

  async isLoaded(): Promise<boolean> {
    return (await this.loaded()) !== undefined;
  }

  async pid(): Promise<number | undefined> {
    return Number(/^\s*pid = (\d+)$/m.exec((await this.loaded()) ?? "")?.[1]) || undefined;
  }

  /** launchd's description of the job, unless the label is unused or was loaded from another file. */
  private async loaded(): Promise<string | undefined> {
    const { exitCode, stdout } = await this.launchctl.attempt("print", this.target);
    return exitCode === 0 && stdout.includes(`/Library/LaunchAgents/${this.label}.plist\n`) ? stdout : undefined;
  }

  /** `bootout` may return while the job is still ending, and until then the label is taken. */
  private async unload(): Promise<void> {
    if (!(await this.loaded())) return;
    const result = await this.launchctl.attempt("bootout", this.target);
    const deadline = performance.now() + UNLOAD_TIMEOUT_MS;
    while (await this.loaded()) {
      if (performance.now() > deadline)
        throw new Failure("service_failed", `"launchctl bootout ${this.target}" failed: ${complaintOf(result)}`);
      await Bun.sleep(UNLOAD_POLL_MS);
    }
  }
}
