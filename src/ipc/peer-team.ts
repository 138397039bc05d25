import { Failure, messageOf } from "../base/failure.ts";
import type { Admit } from "./listener.ts";

function refusal(cause: string): Failure {
  return new Failure(
    "peer_refused",
    `${cause} The setting peers.requireTeam admits only programs of the app's own team. To switch it off, run "openclaw-mac settings set peers.requireTeam false".`,
  );
}

/** While `required`, admits only callers signed by our own team, and nobody if we have none. */
export async function ownTeamOnly(required: () => boolean, platform: string = process.platform): Promise<Admit> {
  const signing = platform === "darwin" ? await import("./peer-code.ts") : undefined;
  let team: string | undefined;
  return (peer) => {
    if (!required()) return;
    if (!signing) throw refusal("Only macOS has code signatures to check.");
    try {
      team ??= signing.ownTeam();
      if (!team) throw new Error("The app is not signed with a certificate from Apple, so it has no team.");
      signing.requireSigner(peer, { teams: [team] });
    } catch (error) {
      throw refusal(messageOf(error));
    }
  };
}
