import { lstatSync, readFileSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { Failure } from "../base/failure.ts";
import { writePrivateFile } from "../state/files/text.ts";
import type { Environment, Profile } from "../state/profile.ts";
import { type Credentials, storeCredentials } from "./credentials.ts";
import { jobOf } from "./job.ts";
import { Launchd } from "./launchd.ts";
import { Control, type Manager, noManager, type ServiceKind, SIGNATURE } from "./manager.ts";
import { Systemd } from "./systemd.ts";

export interface ServiceStatus {
  service: ServiceKind;
  manager: Manager["name"];
  label: string;
  path: string;
  /** "foreign" is a file of that name which we did not write. */
  state: "not-installed" | "foreign" | "stopped" | "running";
  pid: number | null;
  log: string;
}

export interface InstallOptions {
  /** Also starts the service, or restarts it. Without it, nothing happens before the next login. */
  now?: boolean;
  flags?: readonly string[];
  credentials?: Credentials;
  /** Called once the service's file is written. */
  beforeStart?(): Promise<unknown>;
}

/** One profile's app or node host as a LaunchAgent or a systemd user unit. */
export class Service {
  private readonly label: string;
  private readonly manager: Manager | undefined;

  constructor(
    private readonly kind: ServiceKind,
    private readonly profile: Profile,
    private readonly env: Environment,
  ) {
    const { name, home, hostDir } = profile;
    this.label = `ai.openclaw.${kind === "app" ? "mac" : "node"}${name === "default" ? "" : `.profile.${name}`}`;
    const launchctl = Bun.which("launchctl", { PATH: `${env.PATH ?? ""}:/bin` });
    const systemctl = Bun.which("systemctl", { PATH: env.PATH || "/usr/bin" });
    const configHome = env.XDG_CONFIG_HOME && isAbsolute(env.XDG_CONFIG_HOME) ? env.XDG_CONFIG_HOME : undefined;
    if (launchctl)
      this.manager = new Launchd(new Control([launchctl], env), this.label, home, join(hostDir, `${kind}.log`));
    else if (systemctl)
      this.manager = new Systemd(
        new Control([systemctl, "--user"], env),
        this.label,
        configHome ?? join(home, ".config"),
      );
  }

  /** That of this kind of system, if there is none. */
  get managerName(): Manager["name"] {
    return this.manager?.name ?? (process.platform === "darwin" ? "launchd" : "systemd");
  }

  isInstalled(): boolean {
    return this.manager !== undefined && ownerOf(this.manager.path) === "us";
  }

  async install({ now = false, flags = [], credentials = {}, beforeStart }: InstallOptions = {}): Promise<void> {
    const manager = await this.reach();
    refuseForeign(manager.path);
    const text = await manager.render(jobOf(this.kind, flags, this.profile, this.env));
    if (this.kind === "node") storeCredentials(this.profile, credentials);
    writePrivateFile(manager.path, text);
    await beforeStart?.();
    await manager.enable(now);
  }

  /** Only with `now` does it stop a running copy. */
  async uninstall({ now = false } = {}): Promise<void> {
    // First, so that a secret goes even if the manager cannot be reached.
    if (this.kind === "node") storeCredentials(this.profile, {});
    const manager = await this.reach();
    refuseForeign(manager.path);
    if (this.isInstalled()) await manager.remove(now);
  }

  async status(): Promise<ServiceStatus> {
    const manager = await this.reach();
    const { name, path, log } = manager;
    const owner = ownerOf(path);
    const pid = (owner === "us" && (await manager.pid())) || null;
    const state = ({ nobody: "not-installed", other: "foreign", us: pid ? "running" : "stopped" } as const)[owner];
    return { service: this.kind, manager: name, label: this.label, path, state, pid, log };
  }

  /** Its manager, once that has answered. */
  async reach(): Promise<Manager> {
    if (!this.manager)
      throw noManager("There is no launchctl or systemctl in PATH.", "Add it, if this system has one.");
    await this.manager.reach();
    return this.manager;
  }
}

/** We never make a link, and a masked unit is one. */
function ownerOf(path: string): "nobody" | "us" | "other" {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (!found) return "nobody";
  return found.isFile() && readFileSync(path).includes(SIGNATURE) ? "us" : "other";
}

function refuseForeign(path: string): void {
  if (ownerOf(path) !== "other") return;
  throw new Failure(
    "foreign_service",
    `${path} was not written by openclaw-mac, so it is left as it is. Remove it with the program that installed it (for OpenClaw's node host, "openclaw node uninstall") and try again, or use another --profile.`,
  );
}
