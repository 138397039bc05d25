// Who signed the process at the other end of a socket, on macOS. The first check loads Foundation and Security.
import { Failure } from "../base/failure.ts";
import { Foundation } from "../ffi/frameworks/foundation.ts";
import { Security } from "../ffi/frameworks/security.ts";
import { System } from "../ffi/frameworks/system.ts";
import { NativeRuntime } from "../ffi/objc/native.ts";
import { nsData, nsDictionary, nsString, pooled, textOf, withPool } from "../ffi/objc/objects.ts";
import { ensureRuntime } from "../ffi/objc/runtime.ts";
import { type Id, NIL } from "../ffi/objc/types.ts";
import type { Peer } from "./listener.ts";

const SOL_LOCAL = 0;
const LOCAL_PEERTOKEN = 6;
const AUDIT_TOKEN_BYTES = 32;
const NO_FLAGS = 0;

export interface Signer {
  /** Any, when absent. */
  identifier?: string;
  /** One of these. */
  teams: readonly string[];
}

/** Anybody can write a team into a signature, so it counts only in a certificate that Apple issued. */
export function requirementOf({ identifier, teams }: Signer): string {
  if (identifier !== undefined && !/^[A-Za-z0-9._-]+$/.test(identifier))
    throw new Failure("invalid_signer", `${JSON.stringify(identifier)} is not a signing identifier.`);
  if (teams.length === 0 || !teams.every((team) => /^[A-Z0-9]{10}$/.test(team)))
    throw new Failure(
      "invalid_signer",
      `${JSON.stringify(teams)} is not a list of TeamIDs, of ten capitals or digits.`,
    );
  const anyTeam = teams.map((team) => `certificate leaf[subject.OU] = "${team}"`).join(" or ");
  return `${identifier === undefined ? "" : `identifier "${identifier}" and `}anchor apple generic and (${anyTeam})`;
}

/** For `admit`: throws unless the running peer's signature is valid and the signer's. */
export function requireSigner({ fd }: Peer, signer: Signer): void {
  const requirement = requirementOf(signer);
  ensureRuntime(() => new NativeRuntime());
  withPool(() => {
    const attributes = nsDictionary([[Security.kSecGuestAttributeAudit, nsData(auditTokenOf(fd))]]);
    const code = copied("find the caller's code", (out) =>
      Security.SecCodeCopyGuestWithAttributes(NIL, attributes, NO_FLAGS, out),
    );
    const status = validity(code, requirement);
    if (status === 0) return;
    const { identifier } = claimsOf(code);
    const wanted = `${signer.identifier ? `as ${signer.identifier} ` : ""}by team ${signer.teams.join(" or ")}`;
    throw new Failure("peer_refused", `The caller (${identifier || "unsigned"}) is not signed ${wanted} (${status}).`);
  });
}

/** Undefined when we are unsigned, signed ad hoc or self-signed. */
export function ownTeam(): string | undefined {
  ensureRuntime(() => new NativeRuntime());
  return withPool(() => {
    const code = copied("find the app's own code", (out) => Security.SecCodeCopySelf(NO_FLAGS, out));
    const { team } = claimsOf(code);
    return team && validity(code, requirementOf({ teams: [team] })) === 0 ? team : undefined;
  });
}

/** Unlike a pid, it names one process for good. The kernel gives it only while the peer is connected. */
function auditTokenOf(fd: number): Uint8Array {
  const [token, length] = [new Uint8Array(AUDIT_TOKEN_BYTES), Uint32Array.of(AUDIT_TOKEN_BYTES)];
  if (System.getsockopt(fd, SOL_LOCAL, LOCAL_PEERTOKEN, token, length) === 0 && length[0] === token.length)
    return token;
  throw new Failure("peer_refused", "The kernel gave no audit token for the caller.");
}

/** The object that a function hands over through its last argument. It lives until the pool drains. */
function copied(purpose: string, copy: (out: BigUint64Array) => number): Id {
  const out = new BigUint64Array(1);
  const status = copy(out);
  const object = pooled(out[0] as Id);
  if (status === 0 && object !== NIL) return object;
  throw new Failure("peer_refused", `macOS could not ${purpose} (${status}).`);
}

function validity(code: Id, text: string): number {
  const requirement = copied("compile the code requirement", (out) =>
    Security.SecRequirementCreateWithString(nsString(text), NO_FLAGS, out),
  );
  return Security.SecCodeCheckValidity(code, NO_FLAGS, requirement);
}

/** What a signature says of itself, unverified. Each is empty when absent. */
function claimsOf(code: Id): { identifier: string; team: string } {
  const onDisk = copied("find the program's file", (out) => Security.SecCodeCopyStaticCode(code, NO_FLAGS, out));
  const information = copied("read the program's signature", (out) =>
    Security.SecCodeCopySigningInformation(onDisk, Security.kSecCSSigningInformation, out),
  );
  const claim = (key: Id): string => textOf(Foundation.NSDictionary["-objectForKey:"](information, key));
  return { identifier: claim(Security.kSecCodeInfoIdentifier), team: claim(Security.kSecCodeInfoTeamIdentifier) };
}
