import { escapeForDisplay } from "../../base/display.ts";
import { Failure } from "../../base/failure.ts";

export interface SshTarget {
  /** `[user@]host`, as ssh takes it. */
  destination: string;
  host: string;
  /** Only if the text names one, so that an alias keeps the port of its ssh configuration. */
  port?: number;
}

/** An older ssh hands these to a shell unquoted, where a ProxyCommand has %h or %r. */
const SHELL_SYNTAX = /['"`$;&|<>(){}]/;

/** Reads `[user@]host[:port]`, with or without a leading `ssh `. An IPv6 address goes in brackets. */
export function parseSshTarget(text: string): SshTarget {
  const target = text.trim().replace(/^ssh +/, "");
  const invalid = (reason: string): Failure =>
    new Failure("invalid_ssh_target", `The SSH target ${reason}. Write it as [user@]host[:port].`);
  if (target.includes(" ") || escapeForDisplay(target) !== target) throw invalid("has a space or a control character");
  if (SHELL_SYNTAX.test(target)) throw invalid("has a quote or other shell syntax");

  const at = target.indexOf("@");
  const address = /^(?:\[([^\]]*)\]|([^:[\]]*))(?::([^:]*))?$/.exec(target.slice(at + 1));
  if (!address) throw invalid("has a stray colon or bracket; an IPv6 address goes in brackets");
  const [, bracketed, plain, digits] = address;
  const host = bracketed ?? plain;
  if (!host) throw invalid("names no host");
  if (at === 0) throw invalid("has no user before its @");
  if (target.startsWith("-") || host.startsWith("-")) throw invalid("has a user or host that starts with a dash");

  const destination = target.slice(0, at + 1) + host;
  if (digits === undefined) return { destination, host };
  const port = Number(digits);
  if (!/^\d+$/.test(digits) || port < 1 || port > 65535) throw invalid("has a port that is not from 1 to 65535");
  return { destination, host, port };
}
