import type { Command, Group } from "./command.ts";

/** Each is loaded only when it is used, so that a command pays for no other's dependencies. */
export const COMMANDS: Readonly<Record<string, () => Promise<{ default: Command | Group }>>> = {
  status: () => import("./status.ts"),
  primary: () => import("./primary.ts"),
  gateway: () => import("./gateway.ts"),
  discover: () => import("./discover.ts"),
  connect: () => import("./connect.ts"),
  wizard: () => import("./wizard.ts"),
  "configure-remote": () => import("./configure-remote.ts"),
  daemon: () => import("./daemon.ts"),
  node: () => import("./node.ts"),
  exec: () => import("./exec.ts"),
  jobs: () => import("./jobs.ts"),
  approvals: () => import("./approvals.ts"),
  grants: () => import("./grants.ts"),
  policy: () => import("./policy.ts"),
  permissions: () => import("./permissions.ts"),
  doctor: () => import("./doctor.ts"),
  selftest: () => import("./selftest.ts"),
  settings: () => import("./settings.ts"),
  bridge: () => import("./bridge.ts"),
  audit: () => import("./audit.ts"),
  completion: () => import("./completion.ts"),
  service: () => import("./service.ts"),
};

/** What our own child processes run. Help and completions leave them out. */
export const CHILD_COMMANDS: typeof COMMANDS = {
  "automation-child": () => import("./automation-child.ts"),
  "camera-child": () => import("./camera-child.ts"),
  "selftest-child": () => import("./selftest-child.ts"),
};
