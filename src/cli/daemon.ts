import { appLogPath } from "../api/launch.ts";
import type { AppLaunch } from "../app/serve.ts";
import { keepLogIn } from "../base/log.ts";
import { LogFile } from "../base/log-file.ts";
import { command, toggle } from "./grammar/command.ts";
import { stopSignal } from "./signals.ts";

export default command({
  description: "Run the app in the foreground",
  examples: ["daemon", "daemon --headless --attach-only"],
  ownerOnly: true,
  args: {
    headless: toggle("Open no windows"),
    "attach-only": toggle("Never start a Gateway"),
    "background-only": toggle("Open no window at start-up, which is how the app always starts"),
  },
  async run({ args, profile, env, binary }) {
    const mac = process.platform === "darwin";
    // On macOS a permission belongs to the binary that asks for it, and that must be the app's.
    const headless = args.headless === true || (mac && binary !== "OpenClaw");
    const launch = { profile, env: { ...env }, headless, attachOnly: args["attach-only"] === true };
    if (mac && !headless) await serveWithAppKit(launch);
    else await (await import("../app/serve.ts")).serveApp(launch, undefined, stopSignal());
  },
});

async function serveWithAppKit(launch: AppLaunch): Promise<void> {
  const { NativeRuntime } = await import("../ffi/objc/native.ts");
  const { useRuntime } = await import("../ffi/objc/runtime.ts");
  const { runAppKit } = await import("../desktop/macos/threads/main-loop.ts");
  // Each thread has a log of its own.
  keepLogIn(new LogFile(appLogPath(launch.profile)));
  useRuntime(new NativeRuntime());
  await runAppKit(launch);
}
