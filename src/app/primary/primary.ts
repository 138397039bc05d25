import type { AppStatus, ControlRequest, GatewayStatus, PrimaryStatus } from "../../ipc/control-wire.ts";
import type { State } from "../../state/state.ts";
import type { Attempt } from "../attempt.ts";
import type { Identity } from "../identity.ts";

export interface PrimaryOptions {
  state: State;
  identity: Identity;
  attachOnly: boolean;
}

export interface Primary {
  status(): PrimaryStatus;
  localGatewayStatus(): AppStatus["localGateway"];
  hostedEntry(): GatewayStatus | undefined;
  set(request: ControlRequest, attempt: Attempt): Promise<PrimaryStatus>;
  clear(): Promise<PrimaryStatus>;
  stop(): Promise<void>;
}
