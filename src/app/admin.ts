import { once } from "node:events";
import { type Handlers, type Operation, serveOperations } from "../api/operation-server.ts";
import type { NameOn } from "../api/operations.ts";
import { Failure } from "../base/failure.ts";
import type { Hosted } from "../commands/hosted/hosted.ts";
import type { CommandTable } from "../commands/table.ts";
import type { Equipment } from "../diagnose/selftest/abilities.ts";
import type { Admit, Listener } from "../ipc/listener.ts";
import type { Profile } from "../state/profile.ts";
import type { Execution } from "./execution.ts";
import type { AppNode } from "./node/app-node.ts";
import { forwardingOperations } from "./perform.ts";
import type { Primary } from "./primary/primary.ts";
import { approvalsOperations } from "./prompts/approvals-operations.ts";

export function serveAdmin(profile: Profile, handlers: Record<string, Operation>, admit: Admit): Listener {
  return serveOperations("admin", profile, handlers, admit);
}

export function adminOperations(
  { judge, jobs, prompts, pause }: Execution,
  node: AppNode,
  equipment: Equipment,
  commands: CommandTable,
  primary: Primary,
  hosted: Hosted,
): Handlers<NameOn<"admin">> {
  const permissions = equipment.desktop?.permissions;
  return {
    ...jobs.operations,
    ...approvalsOperations(prompts),
    "pause.follow": async (_request, { signal }) => {
      await pause.settled();
      // The Gateway's approvals go with its connection.
      while (pause.active && prompts.list().length > 0) await once(prompts.changes, "change", { signal });
      return { paused: pause.active };
    },
    "policy.path": () => judge.searchPath(),
    "app.describe": async () => ({
      pid: process.pid,
      executable: process.execPath,
      ownPath: judge.state.env.PATH ?? "",
      searchPath: judge.searchPath(),
      permissions: await permissions?.check(),
    }),
    "primary.reconnect": (_request, { signal }) => primary.reconnect({ signal, patienceMs: Number.POSITIVE_INFINITY }),
    "node.status": () => node.status(),
    ...forwardingOperations(commands),
    async "node.tools"(_request, { send, signal }) {
      await hosted.followTools((tools) => void send(tools).catch(() => {}), signal);
      throw signal.reason;
    },
    "permissions.check": () => {
      node.refresh();
      return permissions?.check() ?? {};
    },
    "permissions.request": async ({ name }, { signal }) => {
      if (!permissions)
        throw new Failure("no_desktop", "The app has no desktop. Start it in a graphical session, without --headless.");
      const granted = await permissions.request(name, signal);
      node.refresh();
      return granted;
    },
    "selftest.try": async ({ ability }, { signal }) =>
      (await import("../diagnose/selftest/abilities.ts")).tryAbility(ability, equipment, signal),
  };
}
