import { dirname } from "node:path";
import type * as z from "zod/mini";
import { asRefusal } from "../../policy/as-refusal.ts";
import { Refusal } from "../../policy/refusal.ts";
import { awaitAccess, awaitAccessBeneath, reach } from "../../state/files/protected-places.ts";
import { type Call, type Command, command, type HostContext } from "../command.ts";
import { archiveSchema, fetchDirectory } from "./archive.ts";
import { browse, browseSchema, list, listSchema } from "./list.ts";
import { fetchFile, fetchSchema, stat, statSchema } from "./read.ts";
import { asFileFailure } from "./replies.ts";
import { View } from "./view.ts";
import { create, createSchema, write, writeSchema } from "./write.ts";

/** A call names no agent, so the policy and the limits are those of a command that names none. */
async function viewFor(context: HostContext, name: string, path: string, { signal }: Call): Promise<View> {
  const { judge, state } = context;
  try {
    const { security } = judge.policy((await state.approvals.read(signal)).document, undefined);
    if (security.value === "deny") throw new Refusal("security-deny", `set by ${security.source}`);
    const { places } = await judge.confinement.load();
    await reach(() => {
      places.limits(undefined);
      awaitAccess(dirname(path));
      if (name === "dir.fetch") awaitAccessBeneath(path, state.profile.home);
      else awaitAccess(path);
    }, signal);
    return new View(context, places, signal);
  } catch (error) {
    throw asRefusal(error);
  }
}

export function handlers(context: HostContext): Command[] {
  const handler = <Params extends { path?: string }>(
    name: string,
    schema: z.ZodMiniType<Params>,
    run: (params: Params, view: View, call: Call) => Promise<object>,
    otherwise: "READ_ERROR" | "WRITE_ERROR" = "READ_ERROR",
  ): Command =>
    command({
      name,
      effect: "uses-files",
      schema,
      run: async (params, call) =>
        run(params, await viewFor(context, name, params.path ?? "/", call), call).catch((error: unknown) => {
          throw asFileFailure(error, otherwise);
        }),
    });
  return [
    handler("file.fetch", fetchSchema, fetchFile),
    handler("file.stat", statSchema, stat),
    handler("file.write", writeSchema, write, "WRITE_ERROR"),
    handler("file.create", createSchema, create, "WRITE_ERROR"),
    handler("dir.list", listSchema, list),
    handler("dir.fetch", archiveSchema, fetchDirectory),
    handler("fs.listDir", browseSchema, browse),
  ];
}
