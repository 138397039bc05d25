import { closeSync, mkdirSync, openSync } from "node:fs";
import { lock } from "../../ffi/libc.ts";

/** Makes our processes take turns to edit a file there. The file itself cannot be locked: each edit replaces it. */
export function lockDirectory(path: string): Disposable {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  const fd = openSync(path, "r");
  using opened = new DisposableStack();
  opened.defer(() => closeSync(fd));
  lock(fd);
  return opened.move();
}
