import type { ControlRequest, GatewayStatus } from "../../ipc/control-wire.ts";
import type { Attempt } from "../attempt.ts";

export interface SavedGateways {
  list(): Promise<GatewayStatus[]>;
  add(request: ControlRequest, attempt: Attempt): Promise<GatewayStatus>;
  remove(idOrName: string): Promise<{ id: string; removed: true }>;
  reconnect(idOrName: string, attempt: Attempt): Promise<GatewayStatus>;
  stop(): Promise<void>;
}
