import { Failure } from "../base/failure.ts";
import { peerCredentials } from "../ffi/libc.ts";
import { fdOf } from "../ipc/wire.ts";

export class FirstCopy extends Failure {
  constructor(readonly pid: number) {
    super("lease_held", `It is process ${pid}. Stop it first, or use another profile.`);
  }
}

/** Names the process that serves `path`. Upstream's lock file holds no pid, so the kernel is asked. */
export async function namingFirstCopy(path: string, leaseHeld: unknown): Promise<unknown> {
  try {
    using socket = await Bun.connect({ unix: path, socket: { data() {} } });
    const pid = peerCredentials(fdOf(socket))?.pid;
    if (pid) return new FirstCopy(pid);
  } catch {
    // It is still starting or already stopping, so only its lock can be named.
  }
  return leaseHeld;
}
