// Against the recorder, which stands in for Security: this shows what we ask of macOS, not how it answers.
import { expect, test } from "bun:test";
import { requirementOf, requireSigner } from "../../src/ipc/peer-code.ts";
import { ownTeamOnly } from "../../src/ipc/peer-team.ts";
import { Recorder } from "../desktop/macos/recorder.ts";

const [OURS, THEIRS] = ["AAAAAAAAA1", "BBBBBBBBB2"];
const PEER = { fd: 7, uid: 501, pid: 42 };
const TOKEN = Uint8Array.from({ length: 32 }, (_, at) => at);
const REQUIREMENT_FAILED = -67050;

/** A program has the team that its signature claims, and the one that Apple certified. */
const signed = (identifier, team) => ({ identifier, claims: team, certified: team });

function system(caller, self = signed("ai.openclaw.mac", OURS), overrides = {}) {
  const giving =
    (make) =>
    (...args) => {
      args.at(-1)[0] = recorder.handOver(make(...args));
      return 0;
    };
  const recorder = new Recorder({
    getsockopt: (_fd, _level, _name, token) => token.set(TOKEN),
    SecCodeCopySelf: giving(() => self),
    SecCodeCopyGuestWithAttributes: giving(() => caller),
    SecCodeCopyStaticCode: giving((code) => code),
    SecCodeCopySigningInformation: giving(({ identifier, claims }) => ({
      kSecCodeInfoIdentifier: identifier,
      kSecCodeInfoTeamIdentifier: claims,
    })),
    SecRequirementCreateWithString: giving((text) => text),
    SecCodeCheckValidity: (code, _flags, text) => (text.includes(`"${code.certified}"`) ? 0 : REQUIREMENT_FAILED),
    ...overrides,
  });
  return recorder;
}

test("the caller is found by its audit token and checked against one requirement", () => {
  const caller = signed("org.example.tool", THEIRS);
  using recorder = system(caller);
  requireSigner(PEER, { identifier: "org.example.tool", teams: [OURS, THEIRS] });
  expect(recorder.argumentsOf("getsockopt")[0].slice(0, 3)).toEqual([7, 0, 6]);
  expect(recorder.argumentsOf("SecCodeCopyGuestWithAttributes")[0][1]).toEqual({ kSecGuestAttributeAudit: TOKEN });
  const leaf = "certificate leaf[subject.OU]";
  expect(recorder.argumentsOf("SecCodeCheckValidity")).toEqual([
    [
      caller,
      0,
      `identifier "org.example.tool" and anchor apple generic and (${leaf} = "${OURS}" or ${leaf} = "${THEIRS}")`,
    ],
  ]);
  expect(recorder.leaked()).toEqual([]);
});

test.each([
  [{ identifier: 'x" or identifier "y', teams: [OURS] }],
  [{ identifier: "", teams: [OURS] }],
  [{ identifier: "x\n", teams: [OURS] }],
  [{ teams: [] }],
  [{ teams: [OURS, '" or true'] }],
])("%j never enters a requirement", (signer) => {
  expect(() => requirementOf(signer)).toThrow(expect.objectContaining({ code: "invalid_signer" }));
});

test("peers.requireTeam makes no native call while off, and admits our own team once on", async () => {
  using recorder = system(signed("openclaw-mac", OURS));
  let required = false;
  const admit = await ownTeamOnly(() => required, "darwin");
  admit(PEER);
  expect(recorder.calls).toEqual([]);
  required = true;
  admit(PEER);
  admit(PEER);
  expect(recorder.argumentsOf("getsockopt")).toHaveLength(2);
  expect(recorder.argumentsOf("SecCodeCopySelf")).toHaveLength(1);
  expect(recorder.leaked()).toEqual([]);
});

const FAILING = ["CopySelf", "CopyGuestWithAttributes", "CopyStaticCode", "CopySigningInformation"]
  .map((name) => `SecCode${name}`)
  .concat("SecRequirementCreateWithString");

test.each([
  ["another team", signed("tool", THEIRS), undefined, {}, `(tool) is not signed by team ${OURS}`],
  ["a caller that only claims our team", { identifier: "tool", claims: OURS }, undefined, {}, "is not signed by"],
  ["an unsigned caller", {}, undefined, {}, "(unsigned)"],
  ["all, when we are signed ad hoc", signed("tool", OURS), { identifier: "app" }, {}, "has no team"],
  ["all, when we only claim a team", signed("tool", OURS), { claims: OURS }, {}, "has no team"],
  ["a caller without a token", signed("tool", OURS), undefined, { getsockopt: -1 }, "no audit token"],
  ...FAILING.map((name) => [`all, when ${name} fails`, signed("tool", OURS), undefined, { [name]: -50 }, "(-50)"]),
])("peers.requireTeam refuses %s", async (_, caller, self, overrides, words) => {
  using recorder = system(caller, self, overrides);
  const admit = await ownTeamOnly(() => true, "darwin");
  expect(() => admit(PEER)).toThrow(words);
  expect(() => admit(PEER)).toThrow("settings set peers.requireTeam false");
  expect(recorder.leaked()).toEqual([]);
});
