// The entry point of the Worker in which the app runs on macOS, where AppKit has the main thread.
import { serveApp } from "./app/serve.ts";
import { serveBesideAppKit } from "./desktop/macos/threads/service-side.ts";
import { NativeRuntime } from "./ffi/objc/native.ts";
import { useRuntime } from "./ffi/objc/runtime.ts";

useRuntime(new NativeRuntime());
await serveBesideAppKit(serveApp);
