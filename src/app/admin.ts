import * as z from "zod/mini";
import { type AppDescription, adminSocketPath, MAX_ADMIN_FRAME_BYTES } from "../api/admin-wire.ts";
import { type Operation, operation, serveOperations } from "../api/operation-server.ts";
import { Failure } from "../base/failure.ts";
import { PERMISSIONS } from "../desktop/desktop.ts";
import type { Equipment } from "../diagnose/selftest/abilities.ts";
import type { Admit, Listener } from "../ipc/listener.ts";
import { refuseDescendant } from "../process/ancestry.ts";
import type { Profile } from "../state/profile.ts";
import type { Execution } from "./execution.ts";
import type { AppNode } from "./node/app-node.ts";
import { approvalsOperations } from "./prompts/approvals-operations.ts";

/** Any other operation counts as a change, which a descendant of the app may not make. */
const READS = new Set([
  "app.describe",
  "approvals.pending",
  "approvals.watch",
  "jobs.follow",
  "jobs.list",
  "node.status",
  "permissions.check",
  "policy.path",
]);

/** The socket for our own operations, so that the control socket keeps upstream's seven. */
export function serveAdmin({ profileDir }: Profile, operations: Record<string, Operation>, admit: Admit): Listener {
  const limits = { maxRequestBytes: MAX_ADMIN_FRAME_BYTES, maxReplyBytes: MAX_ADMIN_FRAME_BYTES };
  return serveOperations({
    path: adminSocketPath(profileDir),
    ...limits,
    admit,
    operations,
    authorize: (name, { peer }) => (READS.has(name) ? undefined : refuseDescendant(peer.pid)),
  });
}

export function adminOperations(
  { judge, jobs, prompts }: Execution,
  node: AppNode,
  equipment: Equipment,
): Record<string, Operation> {
  const permissions = equipment.desktop?.permissions;
  return {
    ...jobs.operations,
    ...approvalsOperations(prompts),
    "policy.path": () => judge.searchPath(),
    "app.describe": async (): Promise<AppDescription> => ({
      pid: process.pid,
      executable: process.execPath,
      ownPath: judge.state.env.PATH ?? "",
      searchPath: judge.searchPath(),
      permissions: await permissions?.check(),
    }),
    "node.status": () => node.status(),
    "permissions.check": () => {
      node.refresh();
      return permissions?.check() ?? {};
    },
    "permissions.request": operation(z.object({ name: z.enum(PERMISSIONS) }), async ({ name }, { signal }) => {
      if (!permissions)
        throw new Failure("no_desktop", "The app has no desktop. Start it in a graphical session, without --headless.");
      const granted = await permissions.request(name, signal);
      node.refresh();
      return granted;
    }),
    "selftest.try": operation(z.object({ ability: z.string() }), async ({ ability }, { signal }) =>
      (await import("../diagnose/selftest/abilities.ts")).tryAbility(ability, equipment, signal),
    ),
  };
}
