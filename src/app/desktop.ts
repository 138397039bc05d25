import type { DesktopContext } from "../desktop/desktop.ts";
import { Judge } from "../exec/judge.ts";
import { inheritedEnvironment } from "../policy/environment.ts";
import type { State } from "../state/state.ts";

export function desktopContext(state: State): DesktopContext {
  const env = inheritedEnvironment(state.env);
  try {
    env.PATH = new Judge(state).searchPath();
  } catch {
    // Broken settings are reported where they are followed, and must not keep the app from starting.
  }
  return { profile: state.profile, env, settings: state.settings.current };
}
