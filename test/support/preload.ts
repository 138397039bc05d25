import { afterAll, setDefaultTimeout } from "bun:test";
import { stopProxiedGateway } from "./access.ts";
import { stopSharedGateway } from "./gateway.ts";
import { removeScratch } from "./scratch.ts";

// Only a bound on hangs: no test asserts a speed.
setDefaultTimeout(120_000);

afterAll(async () => {
  await Promise.all([stopSharedGateway(), stopProxiedGateway()]);
  removeScratch();
}, 60_000);
