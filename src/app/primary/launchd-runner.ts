import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../base/failure.ts";
import { runCommand } from "../../process/run.ts";
import { readText, writePrivateFile } from "../../state/files/text.ts";
import type { Profile } from "../../state/profile.ts";
import { type GatewayProgram, gatewayCall, type Runner } from "./runner.ts";

const CALL_TIMEOUT_MS = 120_000;

/** Has launchd run the Gateway: a child would inherit the app's privacy grants. */
export class LaunchdRunner implements Runner {
  private readonly servicePath: string;
  /** Holds the digest of the service file as we installed it. Any other file is the user's. */
  private readonly receiptPath: string;

  constructor(
    { name, home, hostDir }: Profile,
    private readonly program: () => GatewayProgram,
    private readonly quitting: AbortSignal,
  ) {
    this.servicePath = join(home, `Library/LaunchAgents/ai.openclaw.${name === "default" ? "gateway" : name}.plist`);
    this.receiptPath = join(hostDir, "gateway-service.sha256");
  }

  get owned(): boolean {
    const receipt = readText(this.receiptPath);
    return receipt !== undefined && receipt === this.digest();
  }

  /** A change of primary does not cut an installation short, which would leave a service without its receipt. */
  async start(port: number): Promise<{ ended?: undefined }> {
    if (existsSync(this.servicePath) && !this.owned) {
      await this.call(["start"]);
      return {};
    }
    try {
      await this.call(["install", "--force", "--port", String(port), "--allow-unconfigured"]);
    } finally {
      const digest = this.digest();
      if (digest) writePrivateFile(this.receiptPath, digest);
    }
    return {};
  }

  /** The service outlives the app. */
  async leave(): Promise<void> {}

  async remove(): Promise<void> {
    if (this.owned) await this.call(["uninstall"]);
    rmSync(this.receiptPath, { force: true });
  }

  private digest(): string | undefined {
    return existsSync(this.servicePath) ? Bun.SHA256.hash(readFileSync(this.servicePath), "hex") : undefined;
  }

  private async call(args: string[]): Promise<void> {
    const call = gatewayCall(this.program(), [...args, "--json"]);
    const { exitCode, timedOut } = await runCommand({ ...call, timeoutMs: CALL_TIMEOUT_MS, signal: this.quitting });
    if (exitCode === 0) return;
    // Its output is not quoted: it may hold the service's environment.
    throw new Failure(
      "gateway_not_started",
      `"openclaw gateway ${args.join(" ")}" ${timedOut ? "did not finish" : "failed"}. Run it in a terminal to see why.`,
    );
  }
}
