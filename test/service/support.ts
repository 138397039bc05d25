// Recording stand-ins for launchctl and systemctl, so that no test touches the real service manager.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LINUX } from "../support/platform.ts";
import { newProduct } from "../support/product.ts";
import { scratchDir } from "../support/scratch.ts";

export const AWKWARD = `a "b" 'c' %h $HOME \${X} \\n <&]]> ; é😀\r\n[Service]\nUser=x\\`;

const BEHAVIOUR = {
  launchctl: `case "$1 $2" in
    bootstrap*) [ -s "$0.job" ] && exit 5; printf '\\tpath = %s\\n\\tpid = 4242\\n' "$3" > "$0.job";;
    bootout*) : > "$0.job";;
    "print gui/"*/*) [ -s "$0.job" ] || exit 113; /bin/cat "$0.job";;
  esac`,
  systemctl: `case "$*" in
    *is-active*) [ -n "$GRAPHICAL" ] || exit 3;;
    *MainPID*) [ -s "$0.stopped" ] && echo 0 || echo 4242;;
    "--user stop "*) echo 1 > "$0.stopped";;
    "--user start "* | "--user restart "*) : > "$0.stopped";;
  esac`,
};

export function withManager(program: keyof typeof BEHAVIOUR, env = {}) {
  if (program === "systemctl" && !LINUX) throw new Error("A Mac would use its real launchctl.");
  const bin = join(scratchDir(), "bin");
  const path = join(bin, program);
  mkdirSync(bin);
  const record = `echo "$*" >> "$0.calls"; [ -n "$DOWN" ] && { echo "$DOWN" >&2; exit 1; }`;
  writeFileSync(path, `#!/bin/sh\n${record}\n${BEHAVIOUR[program]}\n`, { mode: 0o755 });
  const product = newProduct({ PATH: bin, ...env });
  return Object.assign(product, {
    /** The calls that change something. */
    changes: () =>
      (existsSync(`${path}.calls`) ? readFileSync(`${path}.calls`, "utf8") : "")
        .split("\n")
        .filter((call) => call && !/^(print|--user (show|is-active|is-enabled))/.test(call)),
    async service(args: string[], launch?) {
      const { exitCode, stdout, stderr } = await product.cli(["service", ...args, "--json"], launch);
      return exitCode === 0 ? JSON.parse(stdout) : { exitCode, ...JSON.parse(stderr).error };
    },
  });
}

export function parsePlist(path: string) {
  const script = "import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], 'rb'))))";
  return JSON.parse(Bun.spawnSync(["python3", "-c", script, path]).stdout.toString());
}

/** The command line and variables of a unit. Its quoted words are JSON, but for `%%` and `\xNN`. */
export function parseUnit(path: string) {
  const words = (key: string) =>
    [...readFileSync(path, "utf8").matchAll(new RegExp(`^${key}=.*`, "gm"))]
      .flatMap(([line]) => line.match(/"(\\.|[^"\\])*"/g))
      .map((word) =>
        JSON.parse(word.replaceAll("%%", "%").replace(/\\./g, (pair) => (pair === "\\x" ? "\\u00" : pair))),
      );
  return {
    argv: words("ExecStart"),
    env: Object.fromEntries(words("Environment").map((pair) => pair.split(/=(.*)/s, 2))),
  };
}

/** A stand-in for a Gateway that keeps the credential it is shown, and refuses it. */
export function refusingGateway() {
  const shown = [];
  const error = { code: "INVALID_REQUEST", message: "unauthorized", details: { code: "AUTH_TOKEN_MISMATCH" } };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request, self) => void self.upgrade(request),
    websocket: {
      open: (socket) =>
        void socket.send(JSON.stringify({ type: "event", event: "connect.challenge", payload: { nonce: "n", ts: 1 } })),
      message(socket, text) {
        const { id, params } = JSON.parse(String(text));
        shown.push(params.auth);
        socket.send(JSON.stringify({ type: "res", id, ok: false, error }));
      },
    },
  });
  return { port: server.port, shown, [Symbol.dispose]: () => void server.stop(true) };
}
