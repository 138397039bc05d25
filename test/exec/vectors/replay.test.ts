// Replays what upstream's node host was recorded doing, on the compiled binaries, behind a stand-in Gateway.

import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { appendFileSync, chmodSync } from "node:fs";
import { runInApp } from "../../../src/api/exec-client.ts";
import { LINUX } from "../../support/platform.ts";
import { ourAnswer } from "./differences.ts";
import { Fixture, firstLines, vectors } from "./fixture.ts";

const named = (cases, nameOf) => cases.map((recorded) => [nameOf(recorded), recorded]);
/** They were recorded where /bin/sh is dash, and the shells are in /usr/bin. */
const holdsHere = (recorded) =>
  LINUX || !(recorded.id?.startsWith("shell-") || /\/usr\/bin\/[bd]ash|approval-197/.test(JSON.stringify(recorded)));
const runCases = named(vectors.systemRun.cases.filter(holdsHere), ({ id, name }) => `${id} ${name}`);

const listing = (patterns, ask = "on-miss") => ({
  version: 1,
  defaults: { security: "allowlist", ask },
  agents: { main: { allowlist: patterns.map((pattern) => ({ pattern })) } },
});

describe.each(["local", "app"])("--exec-host %s", (execHost) => {
  let fixture: Fixture;
  beforeAll(async () => {
    fixture = await new Fixture().start(execHost);
  });
  afterAll(() => fixture[Symbol.asyncDispose]());

  test.each(runCases)("%s", async (_, template) => {
    const recorded = fixture.fill(template);
    expect(firstLines(await fixture.play(recorded))).toEqual(firstLines(ourAnswer(recorded, fixture.root)));
  });

  test.each(named(vectors.drift.cases, ({ between }) => between))("after the plan: %s", async (between, template) => {
    const { command, observed } = fixture.fill(template);
    const tool = fixture.place("bin/tool");
    fixture.store(listing([tool]));
    const params = { command, cwd: fixture.place("work"), agentId: "main" };
    const prepared = await fixture.prepare(params);
    const changes = {
      "script edited": () => appendFileSync(fixture.place("work/run.sh"), "# edited\n"),
      "ask changed": () => fixture.store(listing([tool], "always")),
      "rule removed": () => fixture.store(listing([])),
      "rule added": () => fixture.store(listing([tool, "/usr/bin/true"])),
    };
    changes[between]();
    expect(await fixture.runApproved(params, prepared, "allow-once")).toEqual(observed);
  });

  test.each(named(vectors.nodeCommands.cases.filter(holdsHere), ({ name }) => name))("%s", async (name, template) => {
    if (template.document) fixture.store(fixture.fill(template.document));
    const fill = () => fixture.fill(template, { HASH: Bun.SHA256.hash(fixture.stored(), "hex") });
    const { command, params } = fill();
    const { events, ...answer } = await fixture.gateway.invoke(command, params);
    expect(events).toEqual([]);
    // Upstream refuses to prepare these two chains. We can bind every program in them.
    if (name === "prepare, policy params omitted" || name === "prepare, listed chain") {
      const allowAlwaysCoverage = { complete: false, patterns: name.includes("listed") ? [] : [{}, {}] };
      expect(answer).toMatchObject({ ok: true, payload: { plan: { argv: params.command }, allowAlwaysCoverage } });
      return;
    }
    const { observed } = fill();
    // An unknown key stays in the store, but the Gateway's schema would refuse a reply with it.
    delete observed.payload?.file?.agents?.main?.note;
    expect(answer).toEqual(observed);
  });

  test.each(vectors.rawCommand.cases.filter(holdsHere))("rawCommand %j", async ({ command, rawCommand, observed }) => {
    fixture.store({ version: 1 });
    const answer = await fixture.prepare({ command, rawCommand, security: "full", ask: "off" });
    const { ok, argv, commandText, previewText, message } = observed;
    const plan = { argv, commandText, commandPreview: previewText };
    expect(answer).toMatchObject(ok ? { payload: { plan } } : { error: { code: "INVALID_REQUEST", message } });
  });

  if (execHost === "local") return;

  const forwardedCases = runCases.filter(([, { forwarded, doNotCopy }]) => forwarded && !doNotCopy);
  test.each(forwardedCases)("the app takes what upstream's node forwards for %s", async (_, template) => {
    const recorded = fixture.fill(template);
    fixture.store(recorded.document);
    const outcome = await runInApp(recorded.forwarded, { socket: fixture.socket, promptSeconds: 0 });
    // In these the node leaves the refusal to the app.
    const refusal = {
      "request-143": "permission:screenRecording",
      "request-144": "cwd-unavailable",
      "approval-186": "ask=always",
      "shell-096": "allowlist-miss",
      "shell-097": "allowlist-miss",
    }[recorded.id];
    if (refusal) return expect(outcome).toMatchObject({ ok: false, error: { reason: refusal } });
    const { error: _error, ...payload } = ourAnswer(recorded, fixture.root).payload;
    expect(outcome).toMatchObject({ ok: true, payload });
  });
});

describe("what the node makes of an app's reply", () => {
  let fixture: Fixture;
  beforeAll(async () => {
    fixture = await new Fixture().start("none");
  });
  afterAll(() => fixture[Symbol.asyncDispose]());

  test.each(vectors.appReplies.cases)("$appReply", async ({ appReply, observed }) => {
    // A stand-in for the app, since ours cannot be made to give these replies.
    const reply = appReply === "close" ? "" : `${JSON.stringify({ type: "exec-res", id: "1", ...appReply })}\n`;
    using _app = Bun.listen({ unix: fixture.socket.path, socket: { data: (socket) => void socket.end(reply) } });
    chmodSync(fixture.socket.path, 0o600);
    const expected = structuredClone(observed);
    // Upstream says "unreachable" even when the request was delivered, and so may have run.
    if (expected.error?.code === "UNAVAILABLE") {
      expected.error.message = "COMPANION_APP_UNAVAILABLE: the app's reply was lost";
    }
    expect(firstLines(await fixture.run({ command: ["tool"] }))).toEqual(expected);
  });

  test("no app", async () => {
    const { observed } = vectors.appReplies.cases.find(({ appReply }) => appReply === "close");
    expect(firstLines(await fixture.run({ command: ["tool"] }))).toEqual(observed);
  });
});
