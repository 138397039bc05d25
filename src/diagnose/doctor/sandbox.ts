import { codeOf, messageOf } from "../../base/failure.ts";
import type { State } from "../../state/state.ts";
import { trySandbox } from "../selftest/sandbox.ts";
import { type Check, ok, skipped, warning } from "./checks.ts";

const WITHOUT = 'To let commands run unconfined and unasked, run "openclaw-mac settings set sandbox.mode off".';

export function sandboxCheck({ settings }: State): Check {
  return {
    name: "sandbox",
    fix: 'Report this with the output of "openclaw-mac selftest".',
    async run(signal) {
      // Broken settings have a check of their own.
      const mode = await Promise.try(() => settings.current()["sandbox.mode"]).catch(() => undefined);
      if (mode === "off") return skipped("The setting sandbox.mode is off, so no command is confined.");
      try {
        return ok(await trySandbox(signal));
      } catch (error) {
        if (codeOf(error) !== "check_skipped") throw error;
        return warning(`${messageOf(error)}\nA command that nobody vouched for asks, or is refused.`, WITHOUT);
      }
    },
  };
}
