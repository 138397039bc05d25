// Preloaded into upstream's node host, which otherwise forwards to the exec socket only on a Mac.
import { patchOnLoad } from "./patch-on-load.mjs";

patchOnLoad((source) => source.replace(/process\.platform === "darwin" && (?=execHostEnforced)/, ""));
