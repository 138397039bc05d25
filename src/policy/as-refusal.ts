import { codeOf, messageOf } from "../base/failure.ts";
import { Refusal } from "./refusal.ts";

/** When the policy cannot be read, nothing runs, and the caller learns why. Other errors pass through. */
export function asRefusal(error: unknown): unknown {
  const code = codeOf(error);
  const options = { tellCaller: true };
  if (code === "store_unavailable") return new Refusal("store-unavailable", messageOf(error), options);
  const brokenPolicy = code === "malformed_policy" || code === "invalid_file" || code === "unreadable_file";
  return brokenPolicy ? new Refusal("security-deny", messageOf(error), options) : error;
}
