import type { AppStatus } from "../api/control-wire.ts";
import { ADMIN_SCOPE, connectAdministrator } from "../gateway/administrator.ts";
import { type Connection, connectGateway } from "../gateway/connection.ts";
import { GatewayError } from "../gateway/errors.ts";
import { Device } from "../gateway/identity.ts";
import { stateAfter } from "../gateway/link-state.ts";
import { operatorParams } from "../gateway/protocol.ts";
import { GatewayResolver, pinnedEndpoint } from "../gateway/resolver.ts";
import { Backoff } from "../gateway/retry.ts";
import { secretFromEnvironment } from "../state/config/gateway-secret.ts";
import { openSecretStore } from "../state/secrets.ts";
import type { Run } from "./step.ts";

/** Setup's own connection to the primary, made with the Gateway's token or password when it is first needed. */
export class Administrator {
  /** From afar the secret is not enough: this command, run there once, admits the CLI. */
  approveCommand: string | undefined;
  private connection: Connection | undefined;
  private readonly backoff = new Backoff();
  private nextAttemptAt = 0;

  constructor(private readonly run: Run) {}

  /** Undefined while the Gateway does not grant the right. It may be called often. */
  async connect({ primary, node }: AppStatus): Promise<Connection | undefined> {
    if (this.connection && !this.connection.signal.aborted) return this.connection;
    if (node?.nodeOnly || performance.now() < this.nextAttemptAt) return undefined;
    this.approveCommand = undefined;
    try {
      this.connection = await this.dial(primary);
      if (!this.connection) this.nextAttemptAt = Infinity;
      return this.connection;
    } catch (error) {
      if (!(error instanceof GatewayError)) throw error;
      const state = stateAfter(error, 0);
      if (state.kind === "pairing") this.approveCommand = state.approveCommand;
      this.nextAttemptAt = performance.now() + this.backoff.after(error);
      return undefined;
    }
  }

  [Symbol.dispose](): void {
    this.connection?.close();
  }

  private async dial({ mode, transport, url }: AppStatus["primary"]): Promise<Connection | undefined> {
    const { state, signal } = this.run;
    const resolver = GatewayResolver.read(state.profile, state.env);
    const local = mode === "local";
    const destination = resolver.configured(local ? "local" : "remote", () =>
      local ? secretFromEnvironment(state.env) : undefined,
    );
    const { auth } = destination;
    if (!local && !auth.token && !auth.password) return undefined;
    // Only the app knows which port its tunnel got.
    const route = { endpoint: { ...pinnedEndpoint(destination), ...(transport === "ssh" && { url }) }, auth, signal };
    const near = await connectAdministrator(route).catch((error: unknown) => {
      if (error instanceof GatewayError && error.details.code === "DEVICE_IDENTITY_REQUIRED") return undefined;
      throw error;
    });
    if (near?.hello.auth?.scopes.includes(ADMIN_SCOPE)) return near;
    near?.close();
    const device = await Device.load(openSecretStore("file", state.profile), "cli");
    return connectGateway({ ...route, device, params: operatorParams({ scopes: [ADMIN_SCOPE] }) });
  }
}
