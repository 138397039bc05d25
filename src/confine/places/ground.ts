import { existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { realPath } from "../../ffi/real-path.ts";
import { realFolder } from "../../state/folders.ts";
import { expandHome, type Profile } from "../../state/profile.ts";
import type { Settings } from "../../state/settings.ts";
import type { Limits } from "../limits.ts";
import { accessTo } from "./access.ts";
import type { KnownPlaces } from "./known.ts";
import type { OpenClawPlaces } from "./openclaw.ts";
import { findSecrets, outermostOf } from "./secrets.ts";
import { type Found, Survey } from "./survey.ts";

const realOf = ({ real }: Found): string => real;
const withLinks = ({ real, links }: Found): string[] => [real, ...links];
const sorted = (paths: readonly string[]): string[] => [...new Set(paths)].sort();
const inAny = (path: string, folders: readonly string[]): boolean => folders.some((each) => isWithin(path, each));

function ownBinaries(): string[] {
  const bundle = /^.*\.app(?=\/Contents\/)/.exec(process.execPath)?.[0];
  const paths = bundle ? [bundle] : ["OpenClaw", "openclaw-mac"].map((name) => join(dirname(process.execPath), name));
  return paths.filter(existsSync).map((path) => realPath(path));
}

/** The places as they were at one moment, from which each agent's limits are drawn. All paths are real. */
export class Ground {
  readonly home: string;
  readonly hidden: readonly string[];
  private readonly hiddenSet: ReadonlySet<string>;
  private readonly survey: Survey;
  private readonly temporary: readonly string[];
  /** With what the owner has hidden, and what the owner has made visible. */
  private readonly secrets: readonly Found[];
  private readonly visibleByOwner: readonly string[];
  private startUpFiles: Found[] | undefined;

  constructor(
    private readonly profile: Profile,
    private readonly known: KnownPlaces,
    private readonly openclaw: OpenClawPlaces,
    readonly settings: Settings,
    readonly allowed: readonly string[],
  ) {
    this.temporary = known.temporary().flatMap((path) => realFolder(path) ?? []);
    this.survey = new Survey(this.temporary);
    this.home = this.find(profile.home).real;
    const stores = findSecrets(this.survey, this.home, known, openclaw);
    const hiddenByOwner = this.typed(settings["sandbox.hidden"]).map(this.find);
    this.secrets = [...stores, ...hiddenByOwner];
    const open = {
      writable: [...allowed, ...this.temporary],
      readOnly: this.closedHomes(allowed),
      hidden: [],
      visible: [],
    };
    this.visibleByOwner = this.typed(settings["sandbox.visible"])
      .map(this.find)
      .filter((found) => !mayBePlanted(found, open))
      .map(realOf);
    // A store that is made visible is so with all that is in it, or linked from it.
    const opened = stores.map(realOf).filter((path) => this.visibleByOwner.includes(path));
    const stillHidden = stores.filter((found) => !withLinks(found).some((path) => inAny(path, opened))).map(realOf);
    this.hidden = sorted([...outermostOf(stillHidden), ...hiddenByOwner.map(realOf)]);
    this.hiddenSet = new Set(this.hidden);
  }

  isCurrent(): boolean {
    return this.survey.isCurrent() && this.openclaw.isCurrent();
  }

  isHidden(path: string): boolean {
    return this.hiddenSet.has(path) || (path !== dirname(path) && this.isHidden(dirname(path)));
  }

  isStartUp(path: string): boolean {
    return inAny(path, this.startUp().map(realOf));
  }

  workspace(agent: string): Found | undefined {
    const found = this.find(this.openclaw.workspace(agent));
    return found.stat?.isDirectory() && (this.mayOpen(found.real) || this.mayShow(found.real)) ? found : undefined;
  }

  limits(agent: string, readOnlyFolders: readonly string[]): Limits {
    const workspace = [this.workspace(agent) ?? []].flat();
    const homes = this.closedHomes([...this.allowed, ...workspace.map(realOf)]);
    const fixed = [...this.allowed, ...this.temporary.filter((path) => path !== this.home)].filter(this.mayOpen);
    const linkable = [...this.caches(), ...workspace];
    const widest = { writable: [...fixed, ...linkable.map(realOf)], readOnly: homes, hidden: this.hidden, visible: [] };
    const trusted = (all: readonly Found[]): string[] =>
      all.filter((found) => !mayBePlanted(found, widest)).map(realOf);
    const writable = sorted([...fixed, ...trusted(linkable)]).filter((path) => !readOnlyFolders.includes(path));

    const skills = this.openclaw.skills(agent, this.survey).map(this.find);
    const shown = trusted([...skills, ...workspace].filter(({ real, stat }) => stat && this.mayShow(real)));
    const visible = sorted([...shown, ...this.visibleByOwner]).filter(
      (path) => this.isHidden(path) && !this.hidden.includes(path),
    );
    // A secret in a workspace or a skill stays hidden.
    const inShown = this.secrets
      .map(realOf)
      .filter((path) => inAny(path, shown) && !this.visibleByOwner.includes(path));
    const hidden = sorted([...this.hidden, ...inShown]);

    // Most paths fail the first try, which is spared the long list.
    const needsGuard = (path: string, readOnly: string[]): boolean =>
      !writable.includes(path) &&
      [[], hidden].every((list) => accessTo(path, { writable, readOnly, hidden: list, visible }) === "write");
    const guardedHomes = homes.filter((path) => needsGuard(path, []));
    const guarded = [...readOnlyFolders, ...this.guarded(writable, !homes.includes(this.home))];
    const readOnly = sorted([...guardedHomes, ...guarded.filter((path) => needsGuard(path, guardedHomes))]);
    return { writable, readOnly, hidden, visible, network: this.settings["sandbox.network"] };
  }

  private readonly find = (path: string): Found => this.survey.find(path);

  private readonly mayOpen = (path: string): boolean => path !== "/" && !this.isHidden(path);

  /** Whether it is a part of our own state directory that holds no secret. */
  private mayShow(path: string): boolean {
    return isWithin(path, this.find(this.profile.stateDir).real) && !this.secrets.some(({ real }) => real === path);
  }

  /** A home that lies in a temporary folder is read-only all the same, unless it was given. */
  private closedHomes(given: readonly string[]): string[] {
    return [this.home, this.find(this.profile.openclawHome).real].filter((path) => !inAny(path, given));
  }

  /** What must not change in a writable folder, since it would let a command act outside the sandbox later. */
  private guarded(writable: readonly string[], hasHome: boolean): string[] {
    // Only a long profile path puts a socket there. While it is guarded, Linux lets nothing be made directly in /tmp.
    const sockets = this.survey.list(`/tmp/openclaw-${process.geteuid?.()}`, /^exec-approvals-/);
    // A project's own programs, as in node_modules/.bin, are the project's.
    const projects = writable.filter((folder) => !isWithin(this.home, folder));
    const programs = (hasHome ? this.searchPath() : [])
      .map(this.find)
      .filter(({ real }) => !isWithin(this.home, real) && !inAny(real, projects));
    return [
      ...ownBinaries(),
      ...sockets.map((path) => this.find(dirname(path)).real),
      ...programs.flatMap(withLinks),
      ...this.secrets.flatMap(({ real, links }) => (inAny(real, this.visibleByOwner) ? [real, ...links] : links)),
      // To allow a dotfiles repository is to allow the files that are linked from it.
      ...this.startUp().flatMap((found) => (hasHome || found.links.length === 0 ? withLinks(found) : found.links)),
    ];
  }

  private startUp(): Found[] {
    this.startUpFiles ??= this.known.startUp().map(this.find);
    return this.startUpFiles;
  }

  /** Makes those that are missing: a confined program could not, since the folder above is read-only. */
  private caches(): Found[] {
    const searched = this.searchPath();
    const exists = (path: string, program: string | undefined): boolean => {
      if (this.find(path).stat) return true;
      if (!program || !(Bun.which(program, { PATH: searched.join(":") }) || this.known.isSetUp(program))) return false;
      try {
        mkdirSync(path, { recursive: true, mode: 0o700 });
        return true;
      } catch {
        return false;
      }
    };
    return this.known
      .caches()
      .filter(({ path, program }) => !searched.some((folder) => isWithin(folder, path)) && exists(path, program))
      .map(({ path }) => this.find(path))
      .filter(({ real }) => this.mayOpen(real) && !isWithin(this.home, real));
  }

  private searchPath(): string[] {
    return [...this.known.named("PATH"), ...this.typed(this.settings["exec.path"])];
  }

  private typed(paths: readonly string[]): string[] {
    return paths.map((path) => resolve(expandHome(path, this.profile.home)));
  }
}

/** Whether the way leads through a link that a command could have made. Such a link must not open its target. */
function mayBePlanted({ links }: Found, limits: Omit<Limits, "network">): boolean {
  return links.some((link) => accessTo(dirname(link), limits) === "write");
}
