import * as z from "zod/mini";
import type { Failure } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import { parseReplacement } from "../../policy/document.ts";
import { documentPolicy } from "../../policy/effective.ts";
import { looseningOf } from "../../policy/remote-lock.ts";
import { invalidRequest } from "../../policy/request.ts";
import { hashOf, type StoredApprovals } from "../../state/approvals/store.ts";
import type { State } from "../../state/state.ts";
import { type NodeCommand, nodeCommand } from "../command.ts";

const anything = z.optional(z.unknown());

/** Upstream's CLI and web interface match on these phrases, with this prefix. */
export function badParams(phrase: string): Failure {
  return invalidRequest(`Error: INVALID_REQUEST: ${phrase}`);
}

/** `system.execApprovals.get` and `.set`. */
export function approvalsCommands({ approvals: store, settings }: State): NodeCommand[] {
  const view = (stored: StoredApprovals): object => ({
    path: store.location,
    exists: true,
    file: { ...stored.document, socket: { path: stored.document.socket.path } },
    hash: hashOf(stored),
  });

  const getSchema = z.object({ includeResolvedDefaults: anything });
  const get = nodeCommand(
    "system.execApprovals.get",
    "system",
    getSchema,
    async ({ includeResolvedDefaults = false }, { signal }) => {
      if (typeof includeResolvedDefaults !== "boolean") throw badParams("includeResolvedDefaults must be boolean");
      const stored = await store.ensure(signal);
      if (!includeResolvedDefaults) return view(stored);
      const { allowlist: _, ...fields } = documentPolicy({ ...stored.document, agents: {} }, undefined);
      return {
        ...view(stored),
        resolvedDefaults: Object.fromEntries(Object.entries(fields).map(([key, { value }]) => [key, value])),
      };
    },
  );

  const setSchema = z.object({ file: anything, baseHash: z.nullish(z.string()) });
  const set = nodeCommand(
    "system.execApprovals.set",
    "system",
    setSchema,
    async ({ file, baseHash }, { signal, source }) => {
      if (!isRecord(file)) throw badParams("exec approvals file required");
      const replacement = parseReplacement(file);
      if (!replacement.ok) throw badParams(`exec approvals file invalid: ${replacement.problem}`);
      return store.update(
        (stored, save) => {
          const base = baseHash?.trim();
          if (!base && stored.json !== undefined)
            throw badParams("exec approvals base hash required; reload and retry");
          if (base && base !== hashOf(stored)) throw badParams("exec approvals changed; reload and retry");
          const { path = stored.document.socket.path, token = stored.document.socket.token } = replacement.value.socket;
          const next = { ...replacement.value, socket: { path, token } };
          const loosening = settings.current()["policy.remoteLock"] && looseningOf(stored.document, next);
          if (loosening) {
            throw badParams(
              `exec approvals are locked on this machine (policy.remoteLock) and can only be tightened from here: ${loosening}. Nothing was changed. Make this change on the machine itself.`,
            );
          }
          return view(save(store.withSocket(next)));
        },
        signal,
        source,
      );
    },
  );

  return [get, set];
}
