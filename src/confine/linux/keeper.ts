// A process cannot join a Landlock domain. The keeper stays in the outer one and starts every runner there,
// so that a command can signal what an earlier runner's commands left behind.
import { closeSync } from "node:fs";
import { keepCapabilities } from "../../ffi/confinement.ts";
import { openPipe } from "../../ffi/libc.ts";
import { BARE_ENV } from "../../process/watchdog.ts";
import { linesOf, send } from "../runner/lines.ts";
import { restrictReach } from "./landlock.ts";

/** CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER and CAP_NET_BIND_SERVICE: what root needs to unpack, build and serve. */
const ORDINARY_CAPABILITIES = (1 << 0) | (1 << 1) | (1 << 3) | (1 << 10);

/** Gives our descriptors of its input and output. It ends when its input does. */
function startRunner(): number[] {
  const [input, output] = [openPipe(), openPipe()];
  Bun.spawn([process.execPath, "runner-child", "serve"], {
    env: BARE_ENV,
    stdio: [input.readFd, output.writeFd, "ignore"],
    detached: true,
  });
  closeSync(input.readFd);
  closeSync(output.writeFd);
  return [input.writeFd, output.readFd];
}

/** Answers "start" with our descriptors of a new runner's input and output. The next line says that the app has them. */
export async function keep(abi: number): Promise<void> {
  restrictReach(abi);
  keepCapabilities(ORDINARY_CAPABILITIES);
  // The first runner starts while the app is still working out its limits.
  let early: number[] | undefined = startRunner();
  const replies = Bun.stdout.writer();
  const held: number[] = [];
  for await (const line of linesOf(Bun.stdin.stream())) {
    for (const fd of held.splice(0)) closeSync(fd);
    if (JSON.parse(line) !== "start") continue;
    held.push(...(early ?? startRunner()));
    early = undefined;
    send(replies, held);
  }
}
