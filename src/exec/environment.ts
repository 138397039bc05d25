import { looksRandom, withoutCredentials } from "../confine/environment.ts";
import { inheritedEnvironment, keptVariables, type Variables } from "../policy/environment.ts";
import type { OwnerVariables } from "../state/config/variables.ts";
import type { State } from "../state/state.ts";

/** What the programs that we start inherit. */
export class CommandEnvironment {
  private plain: { from: OwnerVariables; variables: Variables } | undefined;
  private confined: { from: OwnerVariables; keep: readonly string[]; variables: Variables } | undefined;

  constructor(private readonly state: State) {}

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
