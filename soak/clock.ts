import { join } from "node:path";
import { writePrivateFile } from "../src/state/files/text.ts";
import { waitFor } from "../test/support/wait.ts";

/** How long a process may go on with the offset that it last read. */
const CACHE_SECONDS = 1;

/** With these, a process takes its date from the offset in `dir/clock`. The loader expands $LIB. */
export function clockEnvironment(dir: string): Record<string, string> {
  return {
    LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1",
    FAKETIME_TIMESTAMP_FILE: join(dir, "clock"),
    FAKETIME_CACHE_DURATION: String(CACHE_SECONDS),
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
  };
}

/** Resolves when every process that shares the clock, this one included, has seen the step. */
export async function setClockOffset(dir: string, seconds: number): Promise<void> {
  writePrivateFile(join(dir, "clock"), `+${seconds}`);
  const offsetMs = (): number => Date.now() - performance.timeOrigin - performance.now();
  await waitFor("the clock to step", () => Math.abs(offsetMs() - seconds * 1000) < 60_000);
  await Bun.sleep(2 * CACHE_SECONDS * 1000);
}
