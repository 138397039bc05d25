// The owner's `changes` and `undo`, through the CLI.
import * as z from "zod/mini";
import type { Product } from "../test/support/harness/product.ts";
import { confinementViolations, undoViolations, unlistedViolations, type Violation } from "./invariants.ts";
import type { World } from "./world.ts";

const paths = z.array(z.string());
const changesSchema = z.object({
  changes: z.array(z.object({ command: z.string(), added: paths, changed: paths, removed: paths })),
});
const undoneSchema = z.object({ left: z.array(z.object({ path: z.string() })) });

/** Gives the paths that it says it has left. */
export async function undoAll(product: Product): Promise<string[]> {
  const { stdout } = await product.cli(["undo", "--since", "7d", "--yes", "--json"]);
  return stdout ? undoneSchema.parse(JSON.parse(stdout)).left.map(({ path }) => path) : [];
}

/** Call when no command runs any more. It takes every change back. */
export async function fileViolations({ product, projects }: World): Promise<Violation[]> {
  const strayed = confinementViolations([...projects.differences(), ...projects.noted]);
  const listed = await product.cli(["changes", "--json"]);
  if (listed.exitCode !== 0) throw new Error(listed.stderr);
  const changes = changesSchema.parse(JSON.parse(listed.stdout)).changes.map(({ command, ...byKind }) => ({
    command,
    paths: Object.values(byKind).flat(),
  }));
  const left = await undoAll(product);
  return [
    ...strayed,
    ...unlistedViolations(projects.acknowledged(), changes),
    ...undoViolations(projects.differences(), left),
  ];
}
