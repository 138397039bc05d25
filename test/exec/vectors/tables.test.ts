// The recorded tables of upstream's own functions, against ours. Several need another platform, so they run on the source.
import { expect, test } from "bun:test";
import { hmacOf } from "../../../src/ipc/envelope.ts";
import { commandMarker, exactArgPattern, matchesPathPattern } from "../../../src/policy/allowlist/entries.ts";
import { safeBinsOf } from "../../../src/policy/allowlist/safe-bins.ts";
import { EMPTY_DOCUMENT, parseDocument } from "../../../src/policy/document.ts";
import { filterOverrides, inheritedEnvironment, isBlockedOverride } from "../../../src/policy/environment.ts";
import { OWNER_KEYS, WITHHELD_KEYS, WITHHELD_PREFIXES } from "../../../src/policy/environment-keys.ts";
import { takeSnapshot } from "../../../src/policy/snapshot.ts";
import { isInterpreter, PROGRAM_ROWS, tableName } from "../../../src/shell/programs.ts";
import { programName, valuesOf } from "../../../src/shell/word.ts";
import { unwrap } from "../../../src/shell/wrappers.ts";
import { derivedColumns, hashOf } from "../../../src/state/approvals/store.ts";
import { vectors } from "./fixture.ts";

test.each(vectors.hmac.cases)("hmac %#", ({ token, nonce, ts, requestJson, hmac }) => {
  expect(hmacOf(token, { nonce, ts, requestJson })).toBe(hmac);
});

test.each(vectors.glob.cases)("glob $pattern on $target", ({ pattern, target, linux, darwin }) => {
  const on = (platform) => matchesPathPattern(pattern, target, { home: "/home/u", platform });
  expect([on("linux"), on("darwin")]).toEqual([linux, darwin]);
});

test.each(vectors.darwinWrappers.cases)("wrappers on macOS: $argv", ({ argv, observed }) => {
  const given = argv.map((value) => ({ value, expansion: "none" }));
  const { words, wrappers, hazard } = unwrap(given, "darwin");
  const wrapperChain = valuesOf(wrappers).map(programName);
  // Upstream does not read an option with its value attached.
  const expected = argv[1] === "-oL" ? { argv: ["x"], wrapperChain: ["stdbuf"], policyBlocked: false } : observed;
  expect({ argv: valuesOf(words), wrapperChain, policyBlocked: !!hazard }).toEqual(expected);
});

test.each(vectors.cwdArgvHash.cases)("grant for $argv in $cwd", ({ argv, cwd, argPattern }) => {
  expect(exactArgPattern(argv.slice(1), cwd)).toBe(argPattern);
});

test.each(vectors.commandMarker.cases)("markers of $commandText", ({ commandText, nodeCommand, command }) => {
  expect(commandMarker("=node-command", commandText)).toBe(nodeCommand);
  expect(commandMarker("=command", commandText)).toBe(command);
});

test.each(vectors.document.cases)("document %#", ({ raw, observed }) => {
  const parsed = raw === null ? { ok: true, value: EMPTY_DOCUMENT } : parseDocument(raw);
  expect(hashOf({ document: EMPTY_DOCUMENT, json: raw ?? undefined })).toBe(observed.hash);
  expect(parsed.ok).toBe(!observed.malformed);
  // Upstream puts a denying document in a malformed one's place. We deny without one (agent-160), and keep the row.
  if (!parsed.ok) return;
  // Upstream drops unknown keys outside the agents' sections. We keep them.
  const { top, defaults: { x } = {} } = JSON.parse(raw) ?? {};
  expect(parsed.value).toEqual({ ...observed.file, top, defaults: { ...observed.file.defaults, x } });
  expect(derivedColumns(parsed.value)).toEqual(observed.columns);
});

test.each(vectors.policySnapshot.cases)("snapshot %#", ({ document, agentId, observed }) => {
  expect(takeSnapshot(parseDocument(JSON.stringify(document)).value, agentId)).toEqual(observed);
});

test.each(vectors.envSanitize.cases)("environment %#", ({ baseEnv, overrides = {}, shellWrapper, observed }) => {
  const { accepted, blocked, invalid } = filterOverrides(overrides, shellWrapper);
  const env = { ...inheritedEnvironment(baseEnv), ...accepted };
  expect({ env, rejectedOverrideBlockedKeys: blocked, rejectedOverrideInvalidKeys: invalid }).toEqual(observed);
});

test("the filtered variables", () => {
  const policy = vectors.envPolicy;
  expect(WITHHELD_KEYS).toEqual(new Set(policy.blockedInheritedKeys));
  expect(WITHHELD_PREFIXES).toEqual(policy.blockedInheritedPrefixes);
  expect(WITHHELD_KEYS.union(OWNER_KEYS)).toEqual(
    new Set(["PATH", ...policy.blockedKeys, ...policy.blockedOverrideKeys]),
  );
  const prefixes = [...policy.blockedPrefixes, ...policy.blockedOverridePrefixes];
  expect(prefixes.filter((prefix) => !isBlockedOverride(`${prefix}X`))).toEqual([]);
});

test("the safe bins", () => {
  const { profiles } = safeBinsOf([]);
  expect([...profiles.keys()]).toEqual(vectors.safeBins.defaults);
  for (const [name, profile] of profiles) {
    const { allowedValueFlags, allowedBooleanFlags, minPositional, maxPositional } = vectors.safeBins.profiles[name];
    expect(profile).toEqual({
      valueFlags: new Set(allowedValueFlags),
      switches: new Set(allowedBooleanFlags),
      minOperands: minPositional ?? 0,
      maxOperands: maxPositional,
    });
  }
});

test("the interpreters", () => {
  const { names } = vectors.interpreterNames;
  const ours = PROGRAM_ROWS.flatMap(([row]) => row.split(/\s+/)).filter(isInterpreter);
  const typeScriptRunners = ["esno", "jiti", "ts-node", "ts-node-esm", "tsx", "vite-node"];
  expect(new Set(ours)).toEqual(new Set([...names.map(tableName), ...typeScriptRunners]));
});
