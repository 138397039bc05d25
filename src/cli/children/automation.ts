import { Failure } from "../../base/failure.ts";
import { finderStatus } from "../../desktop/macos/automation.ts";
import { NativeRuntime } from "../../ffi/objc/native.ts";
import { useRuntime } from "../../ffi/objc/runtime.ts";
import { command } from "../grammar/command.ts";

export default command({
  description: "Reads the Automation permission for the app",
  examples: [],
  async run() {
    useRuntime(new NativeRuntime());
    const status = finderStatus();
    if (status !== 0) throw new Failure("permission_missing", `The Finder may not be scripted (${status}).`);
  },
});
