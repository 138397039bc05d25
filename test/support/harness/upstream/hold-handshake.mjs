// Preloaded into the Gateway, to widen a gap of milliseconds. If its state directory has a file `hold`, the next node's
// handshake renames that to `held`, and waits between its last look at the pairing and its hello until the file is gone.
import { existsSync, renameSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { patchOnLoad } from "./patch-on-load.mjs";

globalThis.holdHandshake = async () => {
  if (!existsSync("hold")) return;
  renameSync("hold", "held");
  while (existsSync("held")) await sleep(10);
};

patchOnLoad((source) =>
  source.replace(
    "const policyFailure = resolveGatewayConnectPolicyFailure(",
    (line) => `if (role === "node") await globalThis.holdHandshake();${line}`,
  ),
);
