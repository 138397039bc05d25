import { closeSync, mkdirSync, openSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { type Supervised, spawnSupervised } from "../../process/supervisor.ts";
import { type GatewayProgram, gatewayCall, type Runner } from "./runner.ts";

const STOP_GRACE_MS = 5000;
const EXIT_INVALID_CONFIG = 78;

/** Runs the Gateway as a child, which ends when the app does. */
export class ChildRunner implements Runner {
  private child: Supervised | undefined;

  constructor(private readonly program: () => GatewayProgram) {}

  get owned(): boolean {
    return this.child !== undefined;
  }

  async start(port: number): Promise<{ ended: AbortSignal }> {
    const program = this.program();
    const { argv, env, cwd } = gatewayCall(program, ["run", "--port", String(port), "--allow-unconfigured"]);
    mkdirSync(program.profile.hostDir, { recursive: true, mode: 0o700 });
    const logPath = join(program.profile.hostDir, "gateway.log");
    using files = new DisposableStack();
    const output = files.adopt(openSync(logPath, "w", 0o600), closeSync);
    // Otherwise a restart would spawn a new process, which we would not supervise.
    const inPlace = { ...env, OPENCLAW_NO_RESPAWN: "1" };
    const child = spawnSupervised(argv, { env: inPlace, cwd, stdout: output, stderr: output, graceMs: STOP_GRACE_MS });
    this.child = child;
    const ended = new AbortController();
    void child.exited.then(async ({ exitCode, signal }) => {
      await child.stop();
      if (this.child === child) this.child = undefined;
      const how = signal ? `was ended by ${signal}` : `exited with status ${exitCode}`;
      const why = exitCode === EXIT_INVALID_CONFIG ? ", refusing its configuration" : "";
      ended.abort(new Failure("gateway_exited", `The local Gateway ${how}${why}. Its output is in ${logPath}.`));
    });
    return { ended: ended.signal };
  }

  async leave(): Promise<void> {
    await this.child?.stop();
    this.child = undefined;
  }

  remove(): Promise<void> {
    return this.leave();
  }
}
