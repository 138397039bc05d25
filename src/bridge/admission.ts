// Who may use the bridge. Only the kernel is asked: what a handshake says of its client counts for nothing.
import { dirname, join } from "node:path";
import { Failure, messageOf } from "../base/failure.ts";
import type { Admit } from "../ipc/listener.ts";
import { requireExecutable } from "../ipc/peer-executable.ts";
import { expandHome } from "../state/profile.ts";
import type { Settings } from "../state/settings.ts";

/** Set by build.ts. */
declare const DEBUG_BUILD: boolean | undefined;

const PEEKABOO = { identifier: "boo.peekaboo.peekaboo", teams: ["FWJYW4S8P8", "Y5PE65HELJ"] };
const ALLOW_OWN_CLI = 'To admit "openclaw-mac bridge", run "openclaw-mac settings set bridge.allowOwnCli true".';

/** The listener has already refused other users. What this throws is for the log, and says how to admit the client. */
export async function bridgeAdmission(settings: () => Settings, home: string): Promise<Admit> {
  // The compiler drops this from a release build.
  if (typeof DEBUG_BUILD === "boolean" && DEBUG_BUILD && process.env.PEEKABOO_ALLOW_UNSIGNED_SOCKET_CLIENTS === "1") {
    return () => undefined;
  }
  return process.platform === "darwin" ? bySignature(settings) : byExecutable(settings, home);
}

function byExecutable(settings: () => Settings, home: string): Admit {
  return (peer) => {
    const { "bridge.clients": clients, "bridge.allowOwnCli": ownCli } = settings();
    const paths = clients.map((path) => expandHome(path, home));
    try {
      requireExecutable(peer, ownCli ? [...paths, join(dirname(process.execPath), "openclaw-mac")] : paths);
    } catch (error) {
      throw refusal(error, `To admit a program, add its path to the setting bridge.clients. ${ALLOW_OWN_CLI}`);
    }
  };
}

async function bySignature(settings: () => Settings): Promise<Admit> {
  const { ownTeam, requireSigner } = await import("../ipc/peer-code.ts");
  const { infoString } = await import("../desktop/macos/own-bundle.ts");
  let team: string | undefined;
  return (peer) => {
    try {
      return void requireSigner(peer, PEEKABOO);
    } catch (error) {
      if (!settings()["bridge.allowOwnCli"]) throw refusal(error, `Use Peekaboo's own signed build. ${ALLOW_OWN_CLI}`);
      team ??= ownTeam();
      if (!team) throw refusal(error, "bridge.allowOwnCli needs an app that is signed with a certificate from Apple.");
    }
    try {
      requireSigner(peer, { identifier: `${infoString("CFBundleIdentifier")}.cli`, teams: [team] });
    } catch (error) {
      throw refusal(error, "Use Peekaboo's own signed build, or the openclaw-mac inside this app.");
    }
  };
}

function refusal(cause: unknown, advice: string): Failure {
  return new Failure("peer_refused", `${messageOf(cause)} ${advice}`);
}
