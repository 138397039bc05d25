import type { Outcome } from "../../api/admin-wire.ts";
import type { Caller } from "../../api/launch.ts";
import { callApp } from "../../api/operation-client.ts";
import { codeOf, messageOf } from "../../base/failure.ts";
import type { Profile } from "../../state/profile.ts";
import { ABILITIES, ABILITY_TIMEOUT_MS } from "./abilities.ts";
import { CHECKS } from "./checks.ts";
import { childArgv, isolated } from "./isolate.ts";

/** Longer than the app's own limit, whose failure has a better message. */
const REPLY_TIMEOUT_MS = ABILITY_TIMEOUT_MS + 15_000;

export type Result = Outcome & { name: string };

export async function* nativeResults(signal: AbortSignal): AsyncGenerator<Result> {
  for (const name of CHECKS.keys()) yield { name, ...(await isolated(childArgv(name), signal)) };
}

/** One request each, so that an ability which brings the app down is named, and the next starts it again. */
export async function* abilityResults(caller: Caller, launch: boolean, signal: AbortSignal): AsyncGenerator<Result> {
  for (const ability of Object.keys(ABILITIES)) {
    const name = `desktop.${ability}`;
    const options = { launch, signal, timeoutMs: REPLY_TIMEOUT_MS };
    try {
      yield { name, ...(await callApp(caller, "selftest.try", { ability }, options)) };
    } catch (error) {
      const isAbsent = codeOf(error) === "unreachable";
      yield { name: isAbsent ? "desktop" : name, status: "failed", detail: messageOf(error) };
      if (isAbsent) return;
    }
  }
}

export function withoutPaths(text: string, { stateDir, home }: Profile): string {
  const hidden = text.replaceAll(stateDir, "STATE_DIR");
  return home === "/" ? hidden : hidden.replaceAll(home, "~");
}
