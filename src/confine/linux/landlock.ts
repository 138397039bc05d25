import { closeSync } from "node:fs";
import { addRule, createRuleset, openExactly, restrictSelf } from "../../ffi/confinement.ts";
import type { Grants } from "./grants.ts";

/** The first versions of Landlock that can do each. */
export const ABI = { scopes: 6, allThreads: 8, namedSockets: 9 };

const WRITE_FILE = 1 << 1;
const READ_FILE = 1 << 2;
const MAKE_DEVICE = (1 << 6) | (1 << 11);
/** Removing, and making folders, files, sockets, pipes and links. */
const CHANGE_FOLDER = (1 << 4) | (1 << 5) | (1 << 7) | (1 << 8) | (1 << 9) | (1 << 10) | (1 << 12);
const REFER = 1 << 13;
const TRUNCATE = 1 << 14;
const RESOLVE_UNIX = 1 << 16;
const WRITE = WRITE_FILE | TRUNCATE | CHANGE_FOLDER | REFER;
const RIGHTS_OF_A_FILE = READ_FILE | WRITE_FILE | TRUNCATE | RESOLVE_UNIX;
const SCOPE_ABSTRACT_SOCKETS = 1;
const SCOPE_SIGNALS = 2;

/** Where the C library looks up users, and hosts. A lookup of a host is a way to the network. */
const USER_LOOKUPS = ["/run/systemd/userdb"];
const HOST_LOOKUPS = [
  "/run/nscd",
  "/run/systemd/resolve/io.systemd.Resolve",
  "/run/avahi-daemon/socket",
  "/var/lib/sss/pipes/nss",
];

export type Granted = Pick<Grants, "readable" | "writable">;

type Rules = [paths: readonly string[], rights: number][];

function restrict(handled: number, scopes: number, rules: Rules, allThreads: boolean): void {
  const ruleset = createRuleset(handled, scopes);
  for (const [paths, rights] of rules) {
    for (const path of rights & handled ? paths : []) {
      // A link needs no rule, and one put in the place of a folder must not lead a rule elsewhere.
      const fd = openExactly(path);
      if (fd === undefined) continue;
      // The kernel refuses the rights of a folder on a file.
      if (!addRule(ruleset, fd, rights & handled)) addRule(ruleset, fd, rights & handled & RIGHTS_OF_A_FILE);
      closeSync(fd);
    }
  }
  restrictSelf(ruleset, allThreads);
  closeSync(ruleset);
}

/** The outer layer, which all runners share: signals and sockets reach only what is inside it. */
export function restrictReach(abi: number): void {
  // A layer that says anything of files forbids moves between folders, unless it grants them.
  const handled = REFER | (abi >= ABI.namedSockets ? RESOLVE_UNIX : 0);
  const rules: Rules = [
    [["/"], REFER],
    [[...USER_LOOKUPS, ...HOST_LOOKUPS], RESOLVE_UNIX],
  ];
  // Our other threads start nothing, and a command cannot trace a process of an outer layer.
  restrict(handled, SCOPE_SIGNALS | SCOPE_ABSTRACT_SOCKETS, rules, false);
}

/** The inner layer, of one runner. */
export function restrictFiles(grants: Granted, network: boolean, abi: number): void {
  const handled = READ_FILE | WRITE | MAKE_DEVICE | (!network && abi >= ABI.namedSockets ? RESOLVE_UNIX : 0);
  const rules: Rules = [
    [[...grants.readable, process.execPath], READ_FILE],
    [grants.writable, READ_FILE | WRITE | RESOLVE_UNIX],
    [USER_LOOKUPS, RESOLVE_UNIX],
  ];
  restrict(handled, 0, rules, abi >= ABI.allThreads);
}
