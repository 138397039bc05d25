import { existsSync, mkdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isWithin } from "../base/paths.ts";
import { realFolder } from "../state/folders.ts";
import { expandHome } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";
import type { State } from "../state/state.ts";
import type { Limits } from "./limits.ts";
import { accessTo, isOfferable } from "./places/access.ts";
import { HISTORY_NAME, KEY_FOLDERS, KnownPlaces } from "./places/known.ts";
import { agentKey, OpenClawPlaces } from "./places/openclaw.ts";
import { type Found, Survey } from "./places/survey.ts";

const MAX_REMEMBERED = 64;

/** What holds for every agent, until the settings, the allowed folders or the surveyed folders change. */
interface Ground {
  readonly survey: Survey;
  readonly settings: Settings;
  readonly allowed: readonly string[];
  readonly home: string;
  readonly secrets: readonly Found[];
  readonly hidden: readonly string[];
  /** By the setting. */
  readonly visible: readonly string[];
}

const realOf = ({ real }: Found): string => real;
const sorted = (paths: readonly string[]): string[] => [...new Set(paths)].sort();
const isBeneath = (path: string, folder: string): boolean => path !== folder && isWithin(path, folder);

/** Decides what a confined command can read and change. Each method throws while the settings or the folders are broken. */
export class Places {
  private readonly known: KnownPlaces;
  private readonly openclaw: OpenClawPlaces;
  private readonly remembered = new Map<string, { ground: Ground; limits: Limits }>();
  private lastGround: Ground | undefined;

  constructor(private readonly state: State) {
    this.known = new KnownPlaces(state.profile.home, state.env);
    this.openclaw = new OpenClawPlaces(state.profile, state.env);
  }

  /** The same object while nothing has changed. `readOnlyFolders` are taken out of what is writable. */
  limits(agentId: string | undefined, readOnlyFolders: readonly string[] = []): Limits {
    const ground = this.ground();
    const agent = agentKey(agentId);
    const key = [agent, ...readOnlyFolders].join("\0");
    const last = this.remembered.get(key);
    if (last?.ground === ground) return last.limits;
    const fresh = this.draw(ground, agent, readOnlyFolders);
    const limits = last && Bun.deepEquals(last.limits, fresh) ? last.limits : fresh;
    if (this.remembered.size >= MAX_REMEMBERED) this.remembered.clear();
    this.remembered.set(key, { ground, limits });
    return limits;
  }

  /** The real path of the agent's workspace, if it has one on this machine. */
  workspaceOf(agentId: string | undefined): string | undefined {
    const { writable } = this.limits(agentId);
    const { real } = (this.lastGround as Ground).survey.find(this.openclaw.workspace(agentKey(agentId)));
    return writable.includes(real) ? real : undefined;
  }

  /** The folder to ask the owner about, for a command that starts in `directory`. */
  folderToOffer(directory: string, agentId: string | undefined): string | undefined {
    const limits = this.limits(agentId);
    const real = realFolder(directory);
    if (!real || accessTo(real, limits) === "write" || this.state.folders.isRefused(real)) return undefined;
    const { home, survey } = this.lastGround as Ground;
    const guarded = [
      ...this.known.startUp().map((path) => survey.find(path).real),
      ...limits.readOnly.filter((path) => path !== home),
    ];
    const mayOffer = (folder: string): boolean =>
      isOfferable(folder, home, limits) && !guarded.some((path) => isWithin(folder, path) && !isWithin(home, path));
    if (!mayOffer(real)) return undefined;
    for (let folder = real; mayOffer(folder); folder = dirname(folder)) {
      if (existsSync(join(folder, ".git"))) return folder;
    }
    return real;
  }

  /** Whether a real path is a secret store or a state directory, or lies in one. */
  isHidden(path: string): boolean {
    const { hidden } = this.ground();
    return hidden.some((each) => isWithin(path, each));
  }

  private ground(): Ground {
    const settings = this.state.settings.current();
    const allowed = this.state.folders.allowed();
    const last = this.lastGround;
    if (last?.settings === settings && last.allowed === allowed && last.survey.isCurrent() && this.openclaw.isCurrent())
      return last;

    const survey = new Survey([...this.known.temporary(), "/etc", "/dev"].flatMap((path) => realFolder(path) ?? []));
    const home = survey.find(this.state.profile.home).real;
    const stores = [...this.known.secrets(), ...survey.list(home, HISTORY_NAME), ...this.openclaw.secrets(survey)].map(
      (path) => survey.find(path),
    );
    const linkedKeys = KEY_FOLDERS.flatMap((folder) => this.known.at(folder))
      .flatMap((folder) => survey.list(folder).map((path) => survey.find(path)))
      .filter(({ stat }) => stat?.isDirectory() || (stat?.isFile() && !(stat.mode & 0o111)));
    // History is often switched off with a link to /dev/null.
    const secrets = [...stores, ...linkedKeys].filter(({ real }) => !isWithin(home, real) && !isWithin(real, "/dev"));

    const byOwner = this.paths(settings["sandbox.hidden"]).map((path) => survey.find(path));
    const named = this.paths(settings["sandbox.visible"]).map((path) => survey.find(path));
    // A link that a command could have made must not reveal its target.
    const open = [...allowed, ...this.known.temporary().map((path) => survey.find(path).real)];
    const isPlanted = (link: string): boolean =>
      open.some((folder) => isBeneath(link, folder) && (!isWithin(link, home) || allowed.includes(folder)));
    const visible = named.filter(({ links }) => !links.some(isPlanted)).map(realOf);
    const all = sorted(secrets.map(realOf));
    const outermost = all.filter((path) => !all.some((other) => isBeneath(path, other)));
    const hidden = sorted([...outermost.filter((path) => !visible.includes(path)), ...byOwner.map(realOf)]);
    this.lastGround = { survey, settings, allowed, home, secrets: [...secrets, ...byOwner], hidden, visible };
    return this.lastGround;
  }

  private draw(ground: Ground, agent: string, readOnlyFolders: readonly string[]): Limits {
    const { survey, settings, home, hidden, secrets } = ground;
    const find = (path: string): Found => survey.find(path);
    const isHidden = (path: string): boolean => hidden.some((each) => isWithin(path, each));
    const isOpen = (path: string): boolean => path !== "/" && !isHidden(path);

    const allowed = ground.allowed.filter(isOpen);
    const temporary = this.known
      .temporary()
      .map((path) => find(path).real)
      .filter((path) => isOpen(path) && path !== home);
    const caches = this.caches(ground).filter(({ real }) => isOpen(real) && !isWithin(home, real));
    const workspace = find(this.openclaw.workspace(agent));
    const inState = (path: string): boolean => isBeneath(path, find(this.state.profile.stateDir).real);
    const isSecret = (path: string): boolean => secrets.some(({ real }) => real === path);
    const mayWork =
      workspace.stat?.isDirectory() &&
      (isOpen(workspace.real) || (inState(workspace.real) && !isSecret(workspace.real)));
    const linkable = [...caches, ...(mayWork ? [workspace] : [])];

    // A home in a temporary folder is no temporary folder.
    const homes = [home, find(this.state.profile.openclawHome).real].filter(
      (path) => ![...allowed, workspace.real].some((folder) => isWithin(path, folder)),
    );
    const widest = {
      writable: [...allowed, ...temporary, ...linkable.map(realOf)],
      readOnly: homes,
      hidden,
      visible: [],
    };
    // A link that a command could have made must not open its target.
    const isTrusted = ({ links }: Found): boolean => links.every((link) => accessTo(dirname(link), widest) !== "write");
    const trusted = linkable.filter(isTrusted).map(realOf);
    const writable = sorted([...allowed, ...temporary, ...trusted]).filter((path) => !readOnlyFolders.includes(path));

    const skills = this.openclaw.skills(agent, survey).map(find);
    const shown = [...skills, ...(mayWork ? [workspace] : [])].filter(
      (found) => found.stat && isTrusted(found) && inState(found.real) && !isSecret(found.real),
    );
    const visible = sorted([...shown.map(realOf), ...ground.visible]).filter(
      (path) => isHidden(path) && !hidden.includes(path),
    );
    // A secret in a place that was opened again stays hidden, unless the owner named it.
    const inner = secrets
      .map(realOf)
      .filter((path) => shown.some(({ real }) => isBeneath(path, real)) && !ground.visible.includes(path));

    const guarded = [
      ...readOnlyFolders,
      ...secrets.flatMap(({ real, links }) => [real, ...links]),
      ...this.guarded(
        ground,
        writable,
        [...allowed, workspace.real].some((folder) => isWithin(home, folder)),
      ),
    ];
    const isOpened = (path: string, readOnly: string[]): boolean =>
      !writable.includes(path) && accessTo(path, { writable, readOnly, hidden, visible }) === "write";
    const readOnlyHomes = homes.filter((path) => isOpened(path, []));
    return {
      writable,
      readOnly: sorted([...readOnlyHomes, ...guarded.filter((path) => isOpened(path, readOnlyHomes))]),
      hidden: sorted([...hidden, ...inner]),
      visible,
      network: settings["sandbox.network"],
    };
  }

  /** What would let a command run something outside the sandbox later. */
  private guarded({ survey, settings, home }: Ground, writable: readonly string[], hasHome: boolean): string[] {
    const withLinks = ({ real, links }: Found): string[] => [real, ...links];
    const startUp = this.known.startUp().map((path) => survey.find(path));
    const bundle = /^.*\.app(?=\/Contents\/)/.exec(process.execPath)?.[0];
    const binaries = bundle
      ? [bundle]
      : ["OpenClaw", "openclaw-mac"].map((name) => join(dirname(process.execPath), name));
    const ours = [...binaries, `/tmp/openclaw-${process.geteuid?.()}`].map((path) => survey.find(path));
    const programs = (hasHome ? this.searchPath(settings) : [])
      .map((path) => survey.find(path))
      // A project's own programs, as in node_modules/.bin, are the project's.
      .filter(
        ({ real }) =>
          !isWithin(home, real) && !writable.some((folder) => isWithin(real, folder) && !isWithin(home, folder)),
      );
    return [
      ...ours.filter(({ stat }) => stat).flatMap(withLinks),
      ...programs.flatMap(withLinks),
      // To allow a dotfiles repository is to allow the files that are linked from it.
      ...startUp.flatMap((found) => (hasHome || found.links.length === 0 ? withLinks(found) : found.links)),
    ];
  }

  /** A confined program could not make its own cache, since the folder above is read-only. */
  private caches({ survey, settings }: Ground): Found[] {
    const searched = this.searchPath(settings);
    const PATH = searched.join(":");
    return this.known.caches().flatMap(({ path, program }) => {
      const found = survey.find(path);
      if (searched.some((folder) => isWithin(folder, path))) return [];
      if (found.stat) return [found];
      if (!program || !(Bun.which(program, { PATH }) || this.known.isSetUp(program))) return [];
      try {
        mkdirSync(path, { recursive: true, mode: 0o700 });
        return [found];
      } catch {
        return [];
      }
    });
  }

  private searchPath(settings: Settings): string[] {
    return [...this.known.named("PATH"), ...this.paths(settings["exec.path"])];
  }

  private paths(typed: readonly string[]): string[] {
    return typed.map((path) => resolve(expandHome(path, this.state.profile.home)));
  }
}
