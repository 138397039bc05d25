// Runs under Node. Reads one call from stdin, makes it with upstream's own client and prints the answer.
// The end of stdin cancels the call.
import { globSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { patchOnLoad } from "./patch-on-load.mjs";

const [packageDir, kind] = process.argv.slice(2);
const client = { exec: "requestExecHostViaSocket", approval: "requestExecApprovalViaSocket" }[kind];

// The function is private to a file whose name changes with each release.
const file = globSync("dist/*.mjs", { cwd: packageDir })
  .map((name) => pathToFileURL(`${packageDir}/${name}`))
  .find((url) => readFileSync(url).includes(`function ${client}(`));
if (!file) throw new Error(`${packageDir} does not define ${client}`);
patchOnLoad((source, url) => (url === file.href ? `${source}\nexport { ${client} as exposed };` : source));
const { exposed } = await import(file.href);

const cancel = new AbortController();
createInterface({ input: process.stdin })
  .once("close", () => cancel.abort())
  .once("line", async (line) => {
    const answer = await exposed({ ...JSON.parse(line), signal: cancel.signal });
    process.stdout.write(JSON.stringify(answer ?? null), () => process.exit(0));
  });
