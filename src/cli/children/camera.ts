import { Failure } from "../../base/failure.ts";
import { serveCamera } from "../../desktop/macos/media/child.ts";
import { NativeRuntime } from "../../ffi/objc/native.ts";
import { useRuntime } from "../../ffi/objc/runtime.ts";
import { command } from "../grammar/command.ts";

export default command({
  description: "The app's own camera process",
  examples: [],
  async run({ binary }) {
    if (process.platform !== "darwin" || binary !== "OpenClaw")
      throw new Failure("not_the_app", "Only the macOS app has a camera process.");
    useRuntime(new NativeRuntime());
    await serveCamera(console, console.log);
  },
});
