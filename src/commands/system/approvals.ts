import * as z from "zod/mini";
import { messageOf } from "../../base/failure.ts";
import { isRecord } from "../../base/schema.ts";
import { parseReplacement } from "../../policy/document.ts";
import { documentPolicy } from "../../policy/effective.ts";
import { looseningOf } from "../../policy/remote-lock.ts";
import { keepingUnknownKeys, withoutUnknownKeys } from "../../policy/unknown-keys.ts";
import { type ApprovalsStore, hashOf, type StoredApprovals } from "../../state/approvals/store.ts";
import { approvalsDifference } from "../../state/audit/changes.ts";
import type { State } from "../../state/state.ts";
import { type Command, command } from "../command.ts";
import { invalid } from "../failure.ts";

const anything = z.optional(z.unknown());
/** Upstream's CLI and web interface match on these phrases. */
const badParams = (phrase: string): Error => invalid(phrase, "bad_params");

function view(store: ApprovalsStore, stored: StoredApprovals): object {
  const file = { ...withoutUnknownKeys(stored.document), socket: { path: stored.document.socket.path } };
  return { path: store.location, exists: true, file, hash: hashOf(stored) };
}

export const approvalsGet = ({ approvals: store }: State): Command =>
  command({
    name: "system.execApprovals.get",
    effect: "reads-setup",
    schema: z.object({ includeResolvedDefaults: anything }),
    async run({ includeResolvedDefaults = false }, { signal }) {
      if (typeof includeResolvedDefaults !== "boolean") throw badParams("includeResolvedDefaults must be boolean");
      const stored = await store.ensure(signal);
      if (!includeResolvedDefaults) return view(store, stored);
      const { allowlist: _, ...fields } = documentPolicy({ ...stored.document, agents: {} }, undefined);
      return {
        ...view(store, stored),
        resolvedDefaults: Object.fromEntries(Object.entries(fields).map(([key, { value }]) => [key, value])),
      };
    },
  });

export const approvalsSet = ({ approvals: store, settings }: State): Command =>
  command({
    name: "system.execApprovals.set",
    effect: "changes-policy",
    schema: z.object({ file: anything, baseHash: z.nullish(z.string()) }),
    async refusalRecord({ file }, error) {
      const proposed = isRecord(file) ? parseReplacement(file) : undefined;
      const stored = await store.read().catch(() => undefined);
      const change = proposed?.ok && stored ? approvalsDifference(stored.document, proposed.value) : {};
      return { kind: "policy", command: "approvals", reason: messageOf(error), ...change };
    },
    async run({ file, baseHash }, { signal, source }) {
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
          const socket = { ...replacement.value.socket, path, token };
          const next = keepingUnknownKeys({ ...replacement.value, socket }, stored.document);
          const loosening = settings.current()["policy.remoteLock"] && looseningOf(stored.document, next);
          if (loosening) {
            throw badParams(
              `exec approvals are locked on this machine (policy.remoteLock) and can only be tightened from here: ${loosening}. Nothing was changed. Make this change on the machine itself.`,
            );
          }
          return view(store, save(store.withSocket(next)));
        },
        signal,
        source,
      );
    },
  });
