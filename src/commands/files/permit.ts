// A write gets what a confined command gets: the question about its folder, and a checkpoint.
import { isWithin } from "../../base/paths.ts";
import { isPlainFolder, rootToOffer } from "../../confine/places/access.ts";
import { type RunRequest, readRunRequest } from "../../policy/request.ts";
import { shellQuote } from "../../shell/word.ts";
import type { Destination } from "./destination.ts";
import { failed } from "./replies.ts";
import type { View } from "./view.ts";

/** How the owner is shown it, in the question and in `changes`. */
const asRequest = (command: string, { path }: Destination): RunRequest => readRunRequest({ command: [command, path] });

function readOnly(view: View, { path, anchorPath }: Destination): Error {
  const folder =
    view.access(anchorPath) === "read" && rootToOffer(anchorPath, (each) => isPlainFolder(each, view.limits));
  const offered = view.places.folderToOffer(anchorPath, undefined) ?? folder;
  const remedy = offered
    ? `The owner can allow its folder with: openclaw-mac folders allow ${shellQuote(offered)}`
    : 'Write it in a folder that "openclaw-mac folders list" shows, or ask the owner.';
  return failed("PERMISSION_DENIED", `${path} is read-only for agents on this machine. ${remedy}`, path);
}

/** Throws unless the destination may be changed, which the owner may be asked. */
export async function permit(view: View, command: string, destination: Destination): Promise<void> {
  if (view.access(destination.path) === "write") return;
  const folder = view.places.folderToOffer(destination.anchorPath, undefined);
  if (folder !== undefined) await view.host.executor.askForFolder(folder, asRequest(command, destination), view.signal);
  view.renew();
  if (view.access(destination.path) !== "write") throw readOnly(view, destination);
}

/** Makes a change that undo can take back. `change` calls `check` just before it takes effect. */
export async function recorded<T>(
  view: View,
  command: string,
  destination: Destination,
  change: (check: () => void) => Promise<T>,
): Promise<T> {
  const { path, anchorPath } = destination;
  const checkpoint = await view.host.executor.checkpoint(asRequest(command, destination), anchorPath, view.signal);
  const unrecorded = checkpoint?.failed ?? [];
  const check = (): void => {
    view.signal.throwIfAborted();
    view.renew(unrecorded.map(({ folder }) => folder));
    if (view.access(path) === "write") return;
    const cause = unrecorded.find(({ folder }) => isWithin(path, folder));
    if (!cause) throw readOnly(view, destination);
    throw failed("PERMISSION_DENIED", `${cause.folder} is read-only while it has no checkpoint: ${cause.reason}`, path);
  };
  try {
    check();
    return await change(check);
  } finally {
    await checkpoint?.end();
  }
}
