import { readSync, writeSync } from "node:fs";
import { escapeForDisplay } from "../../base/display.ts";
import { Failure } from "../../base/failure.ts";
import { usageError } from "../grammar/arguments.ts";
import { command, type Group, option, toggle } from "../grammar/command.ts";
import { readSecrets, SECRET_FLAGS } from "../grammar/secret-flags.ts";
import { header, isTerminal, printResult, warn } from "../output.ts";
import { CONTROL_FLAGS, control, gatewayRows } from "./control.ts";

/** Leaves room for a browser sign-in, which may take 300 s. */
const SIGN_IN_TIMEOUT_MS = 310_000;

const ENTRY = { type: "positional", required: true, description: "Its id, or its name in any letter case" } as const;

function confirmRemoval(entry: string): void {
  if (!isTerminal(0)) throw usageError("Pass --yes to remove a Gateway without being asked.");
  writeSync(2, `Remove ${escapeForDisplay(entry)} and its stored credentials? [y/N] `);
  const line = Buffer.alloc(1024);
  const answer = line.toString("utf8", 0, readSync(0, line));
  if (!/^y(es)?$/i.test(answer.trim())) throw new Failure("cancelled", "Nothing was removed.");
}

const list = command({
  description: "List the saved Gateways",
  examples: ["gateway list --json"],
  args: CONTROL_FLAGS,
  async run(context) {
    const gateways = await control(context, "gateway.list", {});
    printResult(context, gateways, [header("NAME", "CONNECTION", "URL"), ...gateways.flatMap(gatewayRows)]);
  },
});

const add = command({
  description: "Save a Gateway and connect to it. Without a secret, sign in through the browser",
  examples: ["gateway add Studio --url wss://studio.example.com --token-file ~/token"],
  args: {
    name: { type: "positional", required: true, description: "A name for it" },
    url: { type: "string", required: true, description: "Its address" },
    browser: toggle("Sign in through Cloudflare Access"),
    "tls-fingerprint": option("sha256", "Accept only this certificate"),
    ...SECRET_FLAGS,
    ...CONTROL_FLAGS,
  },
  async run(context) {
    const { name, url, "tls-fingerprint": tlsFingerprint } = context.args;
    const secrets = readSecrets(context.args, context.profile.home);
    const hasSecret = secrets.token !== undefined || secrets.password !== undefined;
    if (!hasSecret) warn("Finish signing in in your browser.");
    const browser = context.args.browser === true || !hasSecret;
    const request = { name, url, browser, tlsFingerprint, ...secrets };
    const gateway = await control(context, "gateway.add", request, SIGN_IN_TIMEOUT_MS);
    printResult(context, gateway, gatewayRows(gateway));
  },
});

const remove = command({
  description: "Remove a saved Gateway with its credentials",
  examples: ["gateway remove Studio --yes"],
  args: { gateway: ENTRY, yes: toggle("Do not ask"), ...CONTROL_FLAGS },
  async run(context) {
    const { gateway: idOrName, yes } = context.args;
    if (!yes) confirmRemoval(idOrName);
    const result = await control(context, "gateway.remove", { idOrName });
    printResult(context, result, [[`Removed ${idOrName}.`]]);
  },
});

const reconnect = command({
  description: "Connect to a saved Gateway again, or repeat its browser sign-in",
  examples: ["gateway reconnect Studio"],
  args: { gateway: ENTRY, ...CONTROL_FLAGS },
  async run(context) {
    const gateway = await control(context, "gateway.reconnect", { idOrName: context.args.gateway }, SIGN_IN_TIMEOUT_MS);
    printResult(context, gateway, gatewayRows(gateway));
  },
});

export default {
  description: "Other Gateways that are saved",
  commands: { list, add, remove, reconnect },
} satisfies Group;
