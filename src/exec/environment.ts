import { existsSync } from "node:fs";
import { looksRandom, withoutCredentials } from "../confine/environment.ts";
import { inheritedEnvironment, keptVariables, type Variables } from "../policy/environment.ts";
import { SHARED_PROGRAM_DIRECTORIES, userProgramDirectories } from "../policy/program-directories.ts";
import type { OwnerVariables } from "../state/config/variables.ts";
import { expandHome } from "../state/profile.ts";
import type { State } from "../state/state.ts";

const FALLBACK_PATH = "/usr/bin:/bin:/usr/sbin:/sbin";

/** What the programs that we start inherit. */
export class CommandEnvironment {
  private installed: string[] | undefined;
  private plain: { from: OwnerVariables; variables: Variables } | undefined;
  private confined: { from: OwnerVariables; keep: readonly string[]; variables: Variables } | undefined;

  constructor(private readonly state: State) {}

  /**
   * Ours, the `exec.path` setting, and then the package managers' directories, which so can take no name from another.
   * A relative entry is left out: it would mean another program after each `cd`.
   */
  searchPath(): string {
    const { env, profile, settings } = this.state;
    this.installed ??= [...SHARED_PROGRAM_DIRECTORIES, ...userProgramDirectories(profile.home, env)].filter(existsSync);
    const extra = settings.current()["exec.path"].map((dir) => expandHome(dir, profile.home));
    const given = [...(env.PATH || FALLBACK_PATH).split(":"), ...extra].filter((dir) => dir.startsWith("/"));
    return [...new Set([...(given.length > 0 ? given : FALLBACK_PATH.split(":")), ...this.installed])].join(":");
  }

  inherited(): Variables {
    const from = this.state.variables.current();
    if (this.plain?.from !== from) {
      const { OLDPWD: _ours, ...variables } = inheritedEnvironment(from.all);
      this.plain = { from, variables };
    }
    return this.plain.variables;
  }

  inheritedWhenConfined(): Variables {
    const from = this.state.variables.current();
    const keep = this.state.settings.current()["sandbox.keepEnv"];
    if (this.confined?.from !== from || this.confined.keep !== keep) {
      // People keep keys in .env under any name.
      const isKey = (name: string, value: string): boolean =>
        from.credentials.has(name) || (from.stored.has(name) && looksRandom(value));
      const others = Object.entries(this.inherited()).filter(
        ([name, value]) => keep.includes(name) || !isKey(name, value),
      );
      const variables = withoutCredentials({ ...keptVariables(from.all, keep), ...Object.fromEntries(others) }, keep);
      this.confined = { from, keep, variables };
    }
    return this.confined.variables;
  }
}
