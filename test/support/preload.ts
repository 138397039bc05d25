import { afterAll, setDefaultTimeout } from "bun:test";
import { stopSharedGateway } from "./gateway.ts";
import { removeScratch } from "./scratch.ts";

// Only a bound on hangs: no test asserts a speed.
setDefaultTimeout(120_000);

afterAll(async () => {
  await stopSharedGateway();
  removeScratch();
}, 60_000);
