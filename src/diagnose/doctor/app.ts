// What only the running app knows.

import type { AppDescription } from "../../api/admin-wire.ts";
import type { AppStatus } from "../../api/control-wire.ts";
import { callApp } from "../../api/operation-client.ts";
import { codeOf, messageOf } from "../../base/failure.ts";
import { BUILD, VERSION } from "../../base/version.ts";
import { PERMISSIONS, type Permission } from "../../desktop/desktop.ts";
import { readHostRecord } from "../../node/host-settings.ts";
import type { Profile } from "../../state/profile.ts";
import type { Settings } from "../../state/settings.ts";
import type { State } from "../../state/state.ts";
import { remedy } from "../permissions.ts";
import { type Check, type Finding, failed, ok, skipped, together, warning } from "./checks.ts";

const REPLY_TIMEOUT_MS = 3000;
const RESTART = "Restart the app.";

export interface AppAnswers {
  status?: AppStatus;
  description?: AppDescription;
  /** Why one of them is absent. */
  error?: unknown;
}

export async function askApp(state: State): Promise<AppAnswers> {
  const answers: AppAnswers = {};
  const note = (error: unknown): undefined => {
    answers.error ??= error;
  };
  [answers.status, answers.description] = await Promise.all([
    callApp(state, "status", {}, { timeoutMs: REPLY_TIMEOUT_MS }).catch(note),
    callApp(state, "app.describe", {}, { timeoutMs: REPLY_TIMEOUT_MS }).catch(note),
  ]);
  return answers;
}

function app({ status, description, error }: AppAnswers): Finding {
  if (status && description) return ok(`Process ${description.pid}, profile ${status.app.profile}.`);
  const cause = error instanceof Error ? codeOf(error.cause) : undefined;
  if (!status && !description && (cause === "ENOENT" || cause === "ECONNREFUSED"))
    return failed("The app is not running.", 'Run "openclaw-mac start".');
  if (codeOf(error) === "operation_timeout")
    return failed(`The app did not answer in ${REPLY_TIMEOUT_MS / 1000} s.`, RESTART);
  return failed(messageOf(error), "Apply the other checks' fixes. If there are none, restart the app.");
}

function version({ app: running }: AppStatus): Finding {
  if (running.version === VERSION && running.build === BUILD) return ok(`${VERSION} (${BUILD})`);
  return failed(
    `The app is ${running.version} (${running.build}), and this CLI is ${VERSION} (${BUILD}).`,
    "Restart the app. If they still differ, install both from one release.",
  );
}

function gateway({ primary: { mode, url, connection }, node }: AppStatus, profile: Profile): Finding {
  if (mode === "unconfigured" && !connection.error) {
    // A primary would make a second node of this machine.
    if (readHostRecord(profile)) return skipped("The app has no Gateway of its own. It serves the node host.");
    return warning("The app has no primary Gateway.", 'Choose one with "openclaw-mac primary set".');
  }
  if (node?.state === "pairing") return ok(`${url} answers.`);
  const error = connection.error ?? node?.error;
  if (error)
    return failed(error, 'Start the Gateway, or correct its address or secret with "openclaw-mac primary set".');
  if (connection.state === "connected") return ok(`${url}, version ${connection.gatewayVersion}.`);
  return warning(`The link to ${url} is ${connection.state}.`, 'Run "openclaw-mac doctor" again in a moment.');
}

function tunnel({ primary: { transport, sshTarget = "", tunnel: forward, connection } }: AppStatus): Finding {
  if (transport !== "ssh") return skipped("The primary Gateway is not reached over SSH.");
  if (forward.running) return ok(`Port ${forward.localPort} leads to ${sshTarget}.`);
  return failed(
    connection.error ?? `The tunnel to ${sshTarget} is not up yet.`,
    'Make ssh log in there without a question, or correct the target with "openclaw-mac primary set --ssh-target".',
  );
}

function pairing({ node }: AppStatus): Finding {
  if (node?.approveCommand) {
    const fix = `On the Gateway's machine, run: ${node.approveCommand}`;
    return node.state === "pairing"
      ? failed("The Gateway has not approved this machine.", fix)
      : warning("New commands or permissions wait for approval.", fix);
  }
  return node?.state === "connected" ? ok(`Node ${node.id}.`) : skipped("The node is not connected.");
}

function commands({ node }: AppStatus): Finding {
  if (node?.state !== "connected" || node.approveCommand) return skipped("The node is not connected and approved.");
  if (node.dropped.length === 0) return ok("The Gateway admits them. File transfers need its own settings.");
  return warning(`The Gateway drops ${node.dropped.join(", ")}.`, node.advice.join("\n"));
}

function permissions({ permissions: granted }: AppDescription, settings: Settings): Finding {
  if (!granted) return skipped("The app has no desktop.");
  const needed: Partial<Record<Permission, boolean>> = {
    screenRecording: true,
    notifications: true,
    accessibility: settings["computer.enabled"],
    camera: settings["camera.enabled"],
  };
  const fixFor = (name: Permission): string =>
    process.platform === "darwin" ? `openclaw-mac permissions request ${name}` : remedy(name);
  const missing = PERMISSIONS.filter((name) => needed[name] && granted[name] === false);
  const problems = missing.map((name): [string, string] => [`${name} is missing.`, fixFor(name)]);
  return together("warning", problems) ?? ok("The app has those that its settings call for.");
}

export function appChecks(answers: Promise<AppAnswers>, state: State): Check[] {
  const given = <Part extends "status" | "description">(
    part: Part,
    name: string,
    run: (answer: NonNullable<AppAnswers[Part]>) => Finding,
  ): Check => ({
    name,
    fix: RESTART,
    async run() {
      const answer = (await answers)[part];
      return answer ? run(answer) : skipped("It needs the app.");
    },
  });
  return [
    { name: "app", fix: RESTART, run: async () => app(await answers) },
    given("status", "version", version),
    given("status", "gateway", (status) => gateway(status, state.profile)),
    given("status", "tunnel", tunnel),
    given("status", "pairing", pairing),
    given("status", "commands", commands),
    given("description", "permissions", (description) => permissions(description, state.settings.current())),
  ];
}
