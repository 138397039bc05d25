import { Failure } from "../../base/failure.ts";
import { UserNotifications } from "../../ffi/frameworks/user-notifications.ts";
import { freeAfterHandlers } from "../../ffi/objc/late-freeing.ts";
import { nsString, pooled, withPool } from "../../ffi/objc/objects.ts";
import { type Id, NIL } from "../../ffi/objc/types.ts";
import type { Notice } from "../desktop.ts";
import { completion } from "./completion.ts";
import { isBundledApp } from "./own-bundle.ts";

const { UNAuthorizationOptions, UNNotificationInterruptionLevel, UNNotificationRequest, UNNotificationSound } =
  UserNotifications;
const { UNMutableNotificationContent: Content, UNUserNotificationCenter: Center } = UserNotifications;
/** How long a first notification waits for the user to allow notifications. */
const ANSWER_TIMEOUT_MS = 10_000;

function center(): Id {
  // Anywhere else, asking for the centre ends the process.
  if (isBundledApp()) return Center["+currentNotificationCenter"]();
  throw new Failure("not_the_app", "Only OpenClaw.app can show notifications. Open the app.");
}

/** Never prompts. */
export function readNotifications(): Promise<boolean> {
  const { UNAuthorizationStatus: Status, UNNotificationSettings: Settings } = UserNotifications;
  const allowing: number[] = [Status.Authorized, Status.Provisional];
  freeAfterHandlers(Settings);
  return completion(new AbortController().signal, (done) =>
    Center["-getNotificationSettingsWithCompletionHandler:"](center(), (settings) =>
      done(withPool(() => allowing.includes(Settings["-authorizationStatus"](settings)))),
    ),
  );
}

/** Prompts only while the user has not decided. */
export function authorizeNotifications(signal: AbortSignal): Promise<boolean> {
  const options = UNAuthorizationOptions.Alert | UNAuthorizationOptions.Sound;
  return completion(signal, (done) =>
    Center["-requestAuthorizationWithOptions:completionHandler:"](center(), options, (granted, _error) =>
      done(granted),
    ),
  );
}

export async function notify(notice: Notice, signal: AbortSignal): Promise<void> {
  const deadline = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
  const allowed = await authorizeNotifications(AbortSignal.any([signal, deadline])).catch((error: unknown) =>
    error === deadline.reason ? false : Promise.reject(error),
  );
  if (!allowed) {
    const remedy = "On that computer, run: openclaw-mac permissions request notifications";
    throw new Failure("UNAVAILABLE", `NOT_AUTHORIZED: notifications. ${remedy}`);
  }
  const error = await completion<Id>(signal, (done) =>
    Center["-addNotificationRequest:withCompletionHandler:"](center(), requestFor(notice), done),
  );
  if (error !== NIL)
    throw new Failure("notify_failed", "macOS refused the notification. See Notifications in System Settings.");
}

function requestFor({ title, body, sound, priority }: Notice): Id {
  const content = pooled(Content["+new"]());
  Content["-setTitle:"](content, nsString(title));
  Content["-setBody:"](content, nsString(body));
  // "timeSensitive" needs an entitlement that only a provisioning profile can give.
  Content["-setInterruptionLevel:"](
    content,
    UNNotificationInterruptionLevel[priority === "passive" ? "Passive" : "Active"],
  );
  if (sound === "default") Content["-setSound:"](content, UNNotificationSound["+defaultSound"]());
  else if (sound) Content["-setSound:"](content, UNNotificationSound["+soundNamed:"](nsString(sound)));
  return UNNotificationRequest["+requestWithIdentifier:content:trigger:"](nsString(crypto.randomUUID()), content, NIL);
}
