import * as z from "zod/mini";
import { escapeForDisplay } from "../../base/display.ts";
import type { Desktop, Notifications } from "../../desktop/desktop.ts";
import { type Command, command, type DeviceContext } from "../command.ts";
import { requirePermission } from "../effects.ts";
import { invalid, unavailable, unavailableAs } from "../failure.ts";

const MAX_CHARACTERS = 8192;
/** Emoji and several scripts need joiners and variation selectors, which cannot reorder or hide text. */
const ESCAPED_IF_UNSEEN = /[^\n\t\p{Zs}\p{Join_Control}\p{Variation_Selector}]+/gu;

const text = z._default(z.string().check(z.trim(), z.maxLength(MAX_CHARACTERS)), "");
const schema = z.object({
  title: text,
  body: text,
  sound: z.nullish(z.string().check(z.trim(), z.regex(/^[\p{L}\p{N} ._-]{0,128}$/u, "must be a sound's name"))),
  priority: z.nullish(z.enum(["passive", "active", "timeSensitive"])),
  delivery: z.nullish(z.enum(["system", "overlay", "auto"])),
});

function visible(foreign: string): string {
  return foreign.replaceAll("\r\n", "\n").replace(ESCAPED_IF_UNSEEN, escapeForDisplay);
}

export const notify = ({ desktop }: DeviceContext): Command => notifyBy(desktop.notifications, desktop);

export const notifyBy = (notifications: Notifications | undefined, desktop?: Desktop): Command =>
  command({
    name: "system.notify",
    effect: "notifies",
    schema,
    unsupported: !notifications,
    async run(params, { signal }) {
      if (!notifications) throw unavailable("NOTIFICATIONS_UNAVAILABLE", "this computer cannot show notifications.");
      if (!params.title && !params.body) throw invalid("empty notification. Give a title or a body.");
      const notice = {
        title: visible(params.title),
        body: visible(params.body),
        sound: params.sound || undefined,
        priority: params.priority ?? "active",
      };
      if (params.delivery === "overlay" && notifications.overlay) return notifications.overlay(notice);
      try {
        if (desktop && !notifications.asksPermission)
          await requirePermission(desktop, "notifications", "NOT_AUTHORIZED");
        await notifications.notify(notice, signal).catch(unavailableAs("NOTIFICATIONS_UNAVAILABLE"));
      } catch (error) {
        signal.throwIfAborted();
        if (params.delivery !== "auto" || !notifications.overlay) throw error;
        await notifications.overlay(notice);
      }
    },
  });
