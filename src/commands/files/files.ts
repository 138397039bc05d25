import { type Command, type HostContext, lazyCommand, type Offer } from "../command.ts";

/** A Gateway drops these unless its owner has asked for them. */
export const FILE_TRANSFERS: readonly string[] = [
  "file.fetch",
  "file.write",
  "file.create",
  "file.stat",
  "dir.list",
  "dir.fetch",
];

export const FILE_OFFERS: readonly Offer[] = [...FILE_TRANSFERS, "fs.listDir"].map((name) => ({
  name,
  effect: "uses-files",
  subject: ({ path, preflightOnly }) => [path, preflightOnly === true && "--preflight"],
}));

/** Reading and writing files, within the limits of a confined command. */
export function fileCommands(context: HostContext): Command[] {
  return FILE_OFFERS.map((offer) => lazyCommand(offer, async () => (await import("./handlers.ts")).handlers(context)));
}
