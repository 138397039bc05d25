import type { Command, Group } from "./grammar/command.ts";

/** Each is loaded only when it is used, so that a command pays for no other's dependencies. */
export const COMMANDS: Readonly<Record<string, () => Promise<{ default: Command | Group }>>> = {
  setup: () => import("./setup.ts"),
  status: () => import("./connection/status.ts"),
  pause: async () => ({ default: (await import("./brake/pause.ts")).pause }),
  resume: async () => ({ default: (await import("./brake/pause.ts")).resume }),
  start: async () => ({ default: (await import("./brake/start-stop.ts")).start }),
  stop: async () => ({ default: (await import("./brake/start-stop.ts")).stop }),
  restart: async () => ({ default: (await import("./brake/start-stop.ts")).restart }),
  logs: () => import("./brake/logs.ts"),
  primary: () => import("./connection/primary.ts"),
  gateway: () => import("./connection/gateway.ts"),
  discover: () => import("./connection/discover.ts"),
  connect: () => import("./connection/connect.ts"),
  wizard: () => import("./connection/wizard.ts"),
  "configure-remote": () => import("./connection/configure-remote.ts"),
  daemon: () => import("./daemon.ts"),
  node: () => import("./node.ts"),
  exec: () => import("./owner/exec.ts"),
  jobs: () => import("./owner/jobs.ts"),
  approvals: () => import("./owner/approvals.ts"),
  grants: () => import("./owner/grants.ts"),
  rules: () => import("./owner/rules.ts"),
  folders: () => import("./owner/folders.ts"),
  changes: () => import("./owner/changes.ts"),
  undo: () => import("./owner/undo.ts"),
  policy: () => import("./owner/policy.ts"),
  permissions: () => import("./owner/permissions.ts"),
  doctor: () => import("./owner/doctor.ts"),
  selftest: () => import("./owner/selftest.ts"),
  settings: () => import("./owner/settings.ts"),
  bridge: () => import("./bridge/bridge.ts"),
  audit: () => import("./owner/audit.ts"),
  completion: async () => ({ default: (await import("./completion.ts")).completionCommand(loadAllCommands) }),
  service: () => import("./service.ts"),
};

/** What our own child processes run. Help and completions leave them out. */
export const CHILD_COMMANDS: typeof COMMANDS = {
  "automation-child": () => import("./children/automation.ts"),
  "camera-child": () => import("./children/camera.ts"),
  "completion-ids": () => import("./children/completion-ids.ts"),
  "kill-sessions": () => import("./children/kill-sessions.ts"),
  "runner-child": () => import("./children/runner.ts"),
  "selftest-child": () => import("./children/selftest.ts"),
};

export function loadAllCommands(): Promise<[string, Command | Group][]> {
  return Promise.all(Object.entries(COMMANDS).map(async ([name, load]) => [name, (await load()).default]));
}
