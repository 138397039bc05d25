import { hostname } from "node:os";
import { VERSION } from "../base/version.ts";
import { type ConnectParams, PLATFORM } from "./protocol.ts";

export interface OperatorRequest {
  scopes: string[];
  caps?: string[];
  displayName?: string;
}

/** What the app says of itself as an operator. Without a device's signature the Gateway empties these scopes. */
export function operatorParams({ scopes, caps, displayName = hostname() }: OperatorRequest): ConnectParams {
  const id = PLATFORM.platform === "macos" ? "openclaw-macos" : "openclaw-linux";
  return { role: "operator", client: { id, mode: "ui", version: VERSION, displayName, ...PLATFORM }, scopes, caps };
}
