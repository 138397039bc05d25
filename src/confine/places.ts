import { isWithin } from "../base/paths.ts";
import { realFolder } from "../state/folders.ts";
import type { Environment } from "../state/profile.ts";
import type { State } from "../state/state.ts";
import type { Limits } from "./limits.ts";
import { accessTo, isOfferable, rootToOffer } from "./places/access.ts";
import { Ground } from "./places/ground.ts";
import { KnownPlaces } from "./places/known.ts";
import { agentKey, OpenClawPlaces } from "./places/openclaw.ts";

const MAX_REMEMBERED = 64;

/** Decides what a confined command can read and change. Each method throws while the settings or the folders are broken. */
export class Places {
  private readonly openclaw: OpenClawPlaces;
  private readonly remembered = new Map<string, { ground: Ground; limits: Limits }>();
  private last: Ground | undefined;
  private lastEnv: Environment | undefined;

  constructor(private readonly state: State) {
    this.openclaw = new OpenClawPlaces(state.profile, state.env);
  }

  /** The same object while nothing has changed. `readOnlyFolders` are taken out of what is writable. */
  limits(agentId: string | undefined, readOnlyFolders: readonly string[] = []): Limits {
    return this.limitsOn(this.ground(), agentId, readOnlyFolders);
  }

  /** The real path of the agent's workspace, if it has one on this machine. */
  workspaceOf(agentId: string | undefined): string | undefined {
    const ground = this.ground();
    const real = ground.workspace(agentKey(agentId))?.real;
    return real && this.limitsOn(ground, agentId).writable.includes(real) ? real : undefined;
  }

  /** The folder to ask the owner about, for a command that starts in `directory`. */
  folderToOffer(directory: string, agentId: string | undefined): string | undefined {
    const ground = this.ground();
    const limits = this.limitsOn(ground, agentId);
    const real = realFolder(directory);
    if (!real || accessTo(real, limits) === "write" || this.state.folders.isRefused(real)) return undefined;
    // In an allowed folder, it is read-only for a reason.
    if (ground.allowed.some((folder) => isWithin(real, folder))) return undefined;
    return rootToOffer(real, (folder) => isOfferable(folder, ground.home, limits) && !ground.isStartUp(folder));
  }

  /** The secret stores and state directories, as real paths. */
  hidden(): readonly string[] {
    return this.ground().hidden;
  }

  /** Whether a real path is a secret store or a state directory, or lies in one. */
  isHidden(path: string): boolean {
    return this.ground().isHidden(path);
  }

  /** An agent's workspace may lie in the state directory. To allow it has undo cover it, and opens it to no other agent. */
  canBeAllowed(path: string): boolean {
    if (!this.isHidden(path)) return path !== "/";
    return this.openclaw.agents().some((agent) => {
      const workspace = this.workspaceOf(agent);
      return workspace !== undefined && isWithin(path, workspace) && accessTo(path, this.limits(agent)) === "write";
    });
  }

  private ground(): Ground {
    const settings = this.state.settings.current();
    const allowed = this.state.folders.allowed();
    // A variable from .env may name a secret file or a cache, as one of our own may.
    const env = this.state.variables.known();
    const { profile } = this.state;
    if (
      !(
        this.last?.settings === settings &&
        this.last.allowed === allowed &&
        this.lastEnv === env &&
        this.last.isCurrent()
      )
    )
      this.last = new Ground(profile, new KnownPlaces(profile.home, env), this.openclaw, settings, allowed);
    this.lastEnv = env;
    return this.last;
  }

  private limitsOn(ground: Ground, agentId: string | undefined, readOnlyFolders: readonly string[] = []): Limits {
    const agent = agentKey(agentId);
    const key = [agent, ...readOnlyFolders].join("\0");
    const last = this.remembered.get(key);
    if (last?.ground === ground) return last.limits;
    const fresh = ground.limits(agent, readOnlyFolders);
    const limits = last && Bun.deepEquals(last.limits, fresh) ? last.limits : fresh;
    if (this.remembered.size >= MAX_REMEMBERED) this.remembered.clear();
    this.remembered.set(key, { ground, limits });
    return limits;
  }
}
