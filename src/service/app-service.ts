import { codeOf } from "../base/failure.ts";
import type { Environment, Profile } from "../state/profile.ts";
import type { Manager } from "./manager.ts";
import { Service } from "./service.ts";

/** Undefined when the app is not installed as a service, or its manager does not answer, as it may not over SSH. */
export async function appService(profile: Profile, env: Environment): Promise<Manager | undefined> {
  const service = new Service("app", profile, env);
  if (!service.isInstalled()) return undefined;
  return service.reach().catch((error: unknown) => {
    if (codeOf(error) !== "no_service_manager") throw error;
    return undefined;
  });
}
