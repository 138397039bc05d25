import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Identity } from "../../../src/app/identity.ts";
import { Primary } from "../../../src/app/primary/primary.ts";
import { writePrivateFile } from "../../../src/state/files/text.ts";
import { resolveProfile } from "../../../src/state/profile.ts";
import { State } from "../../../src/state/state.ts";
import { scratchDir } from "../../support/scratch.ts";
import { writeSettings } from "../../support/settings.ts";
import { waitFor } from "../../support/wait.ts";

/** The app's primary in a new home, in this process. Hold it with `await using`. */
export function newPrimary({ config, settings = {}, env = {}, home = scratchDir(), ...options }: Options = {}) {
  const fullEnv = { HOME: home, PATH: "/usr/bin:/bin", ...env };
  const profile = resolveProfile(undefined, fullEnv);
  const state = new State(profile, fullEnv);
  const write = (content) =>
    writePrivateFile(profile.configPath, typeof content === "string" ? content : JSON.stringify(content));
  if (config) write(config);
  writeSettings(profile, { "secrets.store": "file", ...settings });
  const primary = new Primary({
    state,
    identity: new Identity(state),
    attachOnly: true,
    platform: "linux",
    ...options,
  });
  const text = () => readFileSync(profile.configPath, "utf8");
  return {
    primary,
    state,
    home,
    write,
    text,
    config: () => Bun.JSON5.parse(text()) as { gateway },
    set: (request) =>
      primary.set(
        { operation: "primary.set", ...request },
        { signal: new AbortController().signal, patienceMs: 100_000 },
      ),
    /** Waits for a state, or for an error that matches. */
    until: (wanted: string | RegExp) =>
      waitFor(
        () => `${wanted}, not ${JSON.stringify(primary.status())}`,
        () => {
          const status = primary.status();
          const { state, error = "" } = status.connection;
          return (typeof wanted === "string" ? state === wanted : wanted.test(error)) && status;
        },
        90_000,
      ),
    async [Symbol.asyncDispose]() {
      await primary.stop();
      state[Symbol.dispose]();
    },
  };
}

interface Options {
  config?: object | string;
  settings?: object;
  env?: object;
  home?: string;
  attachOnly?: boolean;
  platform?: NodeJS.Platform;
}

export function script(body: string): string {
  const path = join(scratchDir(), "openclaw");
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

/** A stand-in that admits anyone and records what each `connect` carried, which the real Gateway does not tell. */
export function recordingGateway(port = 0) {
  const connects: { auth; scopes; caps }[] = [];
  const hello = {
    type: "hello-ok",
    protocol: 4,
    server: { version: "stand-in" },
    auth: { scopes: [], deviceToken: "issued" },
    policy: { maxPayload: 1e6, tickIntervalMs: 3_600_000 },
  };
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port,
    fetch: (request, server) => (server.upgrade(request) ? undefined : new Response(null, { status: 426 })),
    websocket: {
      open: (socket) =>
        void socket.send(JSON.stringify({ type: "event", event: "connect.challenge", payload: { nonce: "n", ts: 1 } })),
      message(socket, text) {
        const { id, params } = JSON.parse(String(text));
        connects.push(params);
        socket.send(JSON.stringify({ type: "res", id, ok: true, payload: hello }));
      },
    },
  });
  return {
    connects,
    port: Number(server.port),
    url: `ws://127.0.0.1:${server.port}`,
    open: () => server.pendingWebSockets,
    [Symbol.dispose]: () => void server.stop(true),
  };
}
