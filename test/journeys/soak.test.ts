import { describe, expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BREAKS, brokenSource } from "../../soak/breaks/breaks.ts";
import {
  callViolations,
  confinementViolations,
  crowdViolations,
  lossViolations,
  PROMISES,
  recoveryViolations,
  undoViolations,
  unlistedViolations,
} from "../../soak/invariants.ts";
import { descendantsOf, leftovers } from "../../soak/leftovers.ts";
import { PROGRAMS, readOptions } from "../../soak/options.ts";
import { plan } from "../../soak/plan.ts";
import { Running } from "../support/harness/product.ts";
import { describeWith } from "../support/programs.ts";
import { scratchDir } from "../support/scratch.ts";

describeWith(PROGRAMS, "the soak", () => {
  test("its short form finds no violation", async () => {
    const soak = new Running([process.execPath, join(import.meta.dir, "../../soak/main.ts"), "--short"], {
      env: process.env,
    });
    const { exitCode } = await soak.finished();
    expect(soak.output()).toMatch(/^0 violations/m);
    expect(soak.output()).toMatch(/^[1-9]\d* changes, [1-9]\d* grants and [1-9]\d* saved Gateways acknowledged/m);
    expect(soak.output()).toMatch(/ [1-9]\d* folders allowed, [1-9]\d* refused and [1-9]\d* revoked/);
    expect(soak.output()).toMatch(/^\| Confined, tries to change another folder \| [1-9]/m);
    expect(exitCode).toBe(0);
  }, 400_000);

  test("a process, a socket and a temporary file that are left are found", async () => {
    const home = scratchDir();
    mkdirSync(join(home, "tmp"));
    writeFileSync(join(home, "settings.json5"), "{}");
    expect(leftovers(home)).toEqual([]);
    await using _process = Bun.spawn(["sleep", "600"], { env: { HOME: home } });
    using _socket = Bun.listen({ unix: join(home, "a.sock"), socket: { data() {} } });
    for (const name of ["tmp/a", "b.tmp"]) writeFileSync(join(home, name), "");
    expect(leftovers(home).sort()).toEqual([
      expect.stringMatching(/^A process was left: .*sleep 600/),
      "A socket was left: a.sock",
      "A temporary file was left: b.tmp",
      "A temporary file was left: tmp/a",
    ]);
  });

  test("a process with another home is found if it was seen before", async () => {
    const home = scratchDir();
    await using child = Bun.spawn(["sleep", "600"], { env: { HOME: "/" } });
    const seen = descendantsOf(process.pid).filter(({ pid }) => pid === child.pid);
    expect(leftovers(home)).toEqual([]);
    expect(leftovers(home, seen)).toEqual(["A process was left: sleep 600"]);
    expect(leftovers(home, [{ ...seen[0], startTime: "1" }])).toEqual([]);
  });
});

describe("the breaks", () => {
  test.each(Object.entries(BREAKS))("%s still applies", (name, change) => {
    expect(() => new Bun.Transpiler({ loader: "ts" }).transformSync(brokenSource(name, change))).not.toThrow();
  });

  test("one whose anchor is gone names the file to update", () => {
    const change = { ...BREAKS["send-twice"], anchor: "no such text" };
    expect(() => brokenSource("gone", change)).toThrow('Update "gone" in soak/breaks/breaks.ts');
  });

  test("every promise has one", () => {
    expect(new Set(Object.values(BREAKS).map(({ promise }) => promise))).toEqual(new Set(Object.keys(PROMISES)));
  });
});

describe("each check can fail", () => {
  const ran = { claim: "ran", text: "call1.a" };
  test.each([
    ["ran 2 times", true, ran, ["call1.a", "call1.b"]],
    ["without permission", false, ran, ["call1.a"]],
    ["no answer", true, undefined, []],
    ["untrue answer (ran", true, ran, []],
    ["untrue answer (not run", true, { claim: "not run", text: "" }, ["call1.a"]],
    ["untrue answer (forbidden", true, { claim: "forbidden", text: "" }, []],
  ])("%s", (problem, permitted, answer, markers) => {
    const call = { id: "call1", route: "node host", permitted, answer };
    expect(callViolations([call], markers)).toMatchObject([{ text: expect.stringContaining(problem) }]);
  });

  test("a lost grant", () => {
    expect(lossViolations("grant", ["a", "b"], ["b", "c"])).toEqual([
      { promise: "kept", text: "The grant a was lost." },
    ]);
  });

  const [done, cutShort] = [{ succeeded: true }, { claim: "unknown" }].map((answer) => ({ id: "call1", answer }));

  test("a change that no call was entitled to", () => {
    const differences = [{ path: "/given/f1", call: done }, { path: "/other/f1" }];
    expect(confinementViolations(differences)).toMatchObject([{ text: expect.stringContaining("/other/f1") }]);
  });

  test("a change that is not listed with its own command", () => {
    const count = (command, path) =>
      unlistedViolations([{ path: "/f1", call: done }], [{ command, paths: [path] }]).length;
    expect([count("call1", "/f1"), count("call1", "/f1.new"), count("call1", "/f10"), count("call10", "/f1")]).toEqual([
      0, 0, 1, 1,
    ]);
  });

  test("a change that stays counts unless its command was cut short and undo names it", () => {
    const count = (call, named) => undoViolations([{ path: "/f1", call }], named).length;
    expect([count(cutShort, ["/f1"]), count(cutShort, []), count(done, ["/f1"])]).toEqual([0, 1, 1]);
  });

  test("a late recovery counts only when timed, and none always does", () => {
    const count = (ms, timed) => recoveryViolations([{ ms, limitMs: 5000 }], timed).length;
    expect([count(5000, true), count(5001, true), count(5001, false), count(Infinity, false)]).toEqual([0, 1, 0, 1]);
  });

  test("a crowd that locks out, delays or swells the app", () => {
    const count = (fields, peakMiB = 100) =>
      crowdViolations([{ served: 1, failures: [], slowestMs: 1, ...fields }], peakMiB, true).length;
    const counts = [count({ served: 0 }), count({ failures: ["x"] }), count({ slowestMs: 2000 }), count({}, 300)];
    expect([count({}), ...counts]).toEqual([0, 1, 1, 1, 1]);
  });
});

test("the seed fixes the plan, and the long form has each action in all 24 orders", () => {
  const names = (seed) => plan({ seed, short: false }).map(({ name }) => name);
  expect(names(7)).toEqual(names(7));
  expect(names(7)).not.toEqual(names(8));
  expect(new Set(names(7).filter((name) => name.split(",").length === 4)).size).toBe(3 * 24);
});

test("bad options are refused", () => {
  expect(() => readOptions(["--seconds", "1.5"])).toThrow("whole number");
  expect(() => readOptions(["--short", "--seconds", "5"])).toThrow("not both");
  expect(() => readOptions(["--short", "--requests", "5"])).toThrow("not both");
  expect(() => readOptions(["--only", "undo"])).toThrow("faults or crowd");
});
