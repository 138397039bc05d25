// Local execution: the bridge's service inside the CLI, with the permissions of whatever started the CLI.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { controlSocketPath } from "../../api/control-wire.ts";
import { codeOf, Failure } from "../../base/failure.ts";
import type { Desktop, DesktopContext, Input } from "../../desktop/desktop.ts";
import { type Hands, InputQueue, type Turn } from "../../desktop/input-queue.ts";
import { openDesktop } from "../../desktop/open.ts";
import { isQueueFull } from "../../ipc/client.ts";
import { MAX_SOCKET_PATH_BYTES } from "../../ipc/socket-file.ts";
import { Audit } from "../../state/audit/audit.ts";
import { HostDatabase } from "../../state/host-database.ts";
import type { Profile } from "../../state/profile.ts";
import { BridgeService } from "../service.ts";
import { type Transport, UNCERTAIN } from "./client.ts";

const INPUT_OPERATIONS = ["click", "type", "hotkey", "focusWindow"];
const APP_IS_RUNNING =
  "No local input while the app is running, since it could answer an approval prompt. " +
  "Send it through the app, with bridge.enabled and bridge.allowOwnCli, or quit the app.";

/** Of any profile, since they share the screen. Whatever is not plainly absent counts as running. */
async function isAppRunning(home: string): Promise<boolean> {
  for (const name of readdirSync(home).filter((entry) => /^\.openclaw(-|$)/.test(entry))) {
    const unix = controlSocketPath(join(home, name));
    if (Buffer.byteLength(unix) > MAX_SOCKET_PATH_BYTES) continue;
    try {
      using _socket = await Bun.connect({ unix, socket: { data() {} } });
      return true;
    } catch (error) {
      if (isQueueFull(unix, error) || !["ENOENT", "ENOTDIR", "ECONNREFUSED"].includes(codeOf(error) ?? "")) return true;
    }
  }
  return false;
}

/** The app cannot close this process's input for a prompt, so input stops as soon as an app runs, even halfway through a text. */
class YieldingQueue extends InputQueue {
  constructor(
    input: Input | undefined,
    private readonly home: string,
  ) {
    super(input);
  }

  override run<T>(turn: Turn, action: (hands: Hands) => Promise<T>): Promise<T> {
    return super.run(turn, async (hands) => {
      await this.requireNoApp();
      const post: Hands["post"] = (step) => this.requireNoApp().then(() => hands.post(step));
      return action({ ...hands, post });
    });
  }

  private async requireNoApp(): Promise<void> {
    if (await isAppRunning(this.home)) throw new Failure("input_closed", `${APP_IS_RUNNING} ${UNCERTAIN}`);
  }
}

async function openLocalDesktop(context: DesktopContext): Promise<Desktop | undefined> {
  if (process.platform !== "darwin") return openDesktop(context);
  return (await import("../../desktop/macos/cli-desktop.ts")).cliDesktop(context);
}

export interface LocalOptions {
  profile: Profile;
  signal: AbortSignal;
  desktopContext(): Promise<DesktopContext>;
}

export async function localTransport(
  { profile, signal, desktopContext }: LocalOptions,
  operations: readonly string[],
  held: AsyncDisposableStack,
): Promise<Transport> {
  const audit = new Audit(held.adopt(new HostDatabase(profile), (database) => database.close()));
  held.defer(() => audit.flush());
  const command = operations.findLast((name) => INPUT_OPERATIONS.includes(name));
  if (command && (await isAppRunning(profile.home))) {
    audit.refused({ origin: "cli", command }, "input_closed");
    throw new Failure("input_closed", APP_IS_RUNNING);
  }
  const context = await desktopContext();
  const desktop = await openLocalDesktop(context);
  if (!desktop) throw new Failure("unreachable", "There is no display here. Set DISPLAY.");
  held.defer(() => desktop.close());
  const inputQueue = new YieldingQueue(desktop.input, profile.home);
  held.defer(() => inputQueue.stop());
  const service = new BridgeService({ desktop, inputQueue, audit, settings: context.settings, hostKind: "inProcess" });
  held.defer(() => service.close());
  return async (request, timeoutMs) => {
    const deadline = AbortSignal.timeout(timeoutMs);
    const reply = await service.handle(request, AbortSignal.any([signal, deadline]));
    signal.throwIfAborted();
    if (deadline.aborted) throw new Failure("deadline_passed", `It was not done in ${timeoutMs} ms. ${UNCERTAIN}`);
    return reply;
  };
}
