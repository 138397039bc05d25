import type { Environment, Profile } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";

/** What a back end is opened with. */
export interface DesktopContext {
  profile: Profile;
  /** The whole environment for the programs that it runs: the session's, with our search path and no secret. */
  env: Environment;
  settings(): Settings;
}
