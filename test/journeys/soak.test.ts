import { describe, expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { callViolations, crowdViolations, lossViolations, recoveryViolations } from "../../soak/invariants.ts";
import { leftovers } from "../../soak/leftovers.ts";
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
    expect(soak.output()).toMatch(/ [1-9]\d* grants and [1-9]\d* saved Gateways acknowledged/);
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
});

describe("each check can fail", () => {
  const ran = { claim: "ran", text: "c.a" };
  test.each([
    ["ran 2 times", true, ran, ["c.a", "c.b"]],
    ["without permission", false, ran, ["c.a"]],
    ["no answer", true, undefined, []],
    ["untrue answer (ran", true, ran, []],
    ["untrue answer (not run", true, { claim: "not run", text: "" }, ["c.a"]],
    ["untrue answer (forbidden", true, { claim: "forbidden", text: "" }, []],
  ])("%s", (problem, permitted, answer, markers) => {
    const call = { id: "c", route: "node host", permitted, answer };
    expect(callViolations([call], markers)).toEqual([expect.stringContaining(problem)]);
  });

  test("a lost grant", () => {
    expect(lossViolations("grant", ["a", "b"], ["b", "c"])).toEqual(["The grant a was lost."]);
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
});
