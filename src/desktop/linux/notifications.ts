import type { DesktopContext, Notifications } from "../desktop.ts";
import { findTool, runTool } from "../tool.ts";

const TIMEOUT_MS = 10_000;
const URGENCY = { passive: "low", active: "normal", timeSensitive: "critical" } as const;

/** notify-send expands backslash escapes in the body, and the server reads it as markup. The title is plain. */
function literalBody(body: string): string {
  return body.replaceAll("\\", "\\\\").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

export function linuxNotifications({ env }: DesktopContext): Notifications | undefined {
  const program = findTool("notify-send", env);
  if (!program) return undefined;
  return {
    async notify({ title, body, sound, priority }, signal) {
      const flags = ["--app-name=OpenClaw", `--urgency=${URGENCY[priority]}`];
      if (sound) flags.push(`--hint=string:sound-name:${sound}`);
      // Under another locale notify-send refuses text that is not ASCII.
      const options = { env: { ...env, LC_ALL: "C.UTF-8" }, signal, timeoutMs: TIMEOUT_MS };
      await runTool([program, ...flags, "--", title || "OpenClaw", literalBody(body)], options);
    },
  };
}
