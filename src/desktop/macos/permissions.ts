import { Failure } from "../../base/failure.ts";
import { withPool } from "../../ffi/objc/objects.ts";
import { PERMISSIONS, type Permissions } from "../desktop.ts";
import { type Grant, macosGrants } from "./grants.ts";
import { infoString, isBundledApp } from "./own-bundle.ts";
import type { RunProgram } from "./programs.ts";
import { systemChanges } from "./system-changes.ts";

const LAUNCHD = 1;

export function macosPermissions(run: RunProgram, parentPid = process.ppid): Permissions {
  const grants = macosGrants(run);
  return {
    async check() {
      await Promise.all(PERMISSIONS.map((name) => grants[name].learn?.()));
      const states = withPool(() => PERMISSIONS.map((name) => [name, grants[name].read()] as const));
      return Object.fromEntries(states.filter(([, granted]) => granted !== undefined));
    },
    async request(permission, signal) {
      signal.throwIfAborted();
      const grant = grants[permission];
      if (withPool(grant.read)) return true;
      requireSafeToAsk(grant, parentPid);
      if (await grant.ask(signal)) return true;
      await run("open", [`x-apple.systempreferences:${grant.pane}`], signal);
      return false;
    },
    // Only Accessibility announces a change. Most others are seen when the user leaves System Settings or a prompt.
    watch: systemChanges({
      distributed: ["com.apple.accessibility.api"],
      workspace: ["NSWorkspaceDidActivateApplicationNotification"],
    }),
  };
}

function requireSafeToAsk({ usage }: Grant, parentPid: number): void {
  if (!isBundledApp()) throw new Failure("not_the_app", "Only OpenClaw.app can ask for a permission. Open the app.");
  if (!usage) return;
  if (!infoString(usage)) throw new Failure("bad_bundle", `The app's Info.plist has no ${usage}. Reinstall the app.`);
  // macOS would look for the usage string in the program that started us, and end us if that has none.
  if (parentPid !== LAUNCHD)
    throw new Failure(
      "not_the_app",
      'Another program started the app, and would get the grant. Quit the app, and run "open -a OpenClaw".',
    );
}
