// Upstream's rules for the address, id, order and naming of saved Gateways.

import type { ControlRequest } from "../../api/control-wire.ts";
import { Failure } from "../../base/failure.ts";
import { normalizeFingerprint } from "../../gateway/pin.ts";
import { DEFAULT_GATEWAY_PORT, parseGatewayUrl } from "../../gateway/url.ts";
import type { SavedEntry } from "../../state/saved-gateway-table.ts";

const MAX_NAME_LENGTH = 128;
const MAX_URL_LENGTH = 512;

export interface Addition {
  id: string;
  name: string;
  url: string;
  tlsFingerprint?: string;
  token?: string;
  password?: string;
}

export function parseAddition(request: ControlRequest): Addition {
  const name = plainText("name", request.name);
  const token = plainText("token", request.token);
  const password = plainText("password", request.password);
  if (!name || !request.url || !(request.browser || token || password))
    throw new Failure("invalid_request", "Give a name, a url, and a token, a password or browser sign-in.");
  if (name.length > MAX_NAME_LENGTH)
    throw new Failure("invalid_request", `A name has at most ${MAX_NAME_LENGTH} characters.`);
  const url = canonicalUrl(request.url);
  const tlsFingerprint =
    request.tlsFingerprint === undefined ? undefined : normalizeFingerprint(request.tlsFingerprint);
  if (tlsFingerprint && !url.startsWith("wss:")) throw invalidUrl("A TLS fingerprint needs a wss:// address.");
  return { id: idOf(url), name, url, tlsFingerprint, token, password };
}

function plainText(field: string, text = ""): string | undefined {
  if (!/\p{Cc}/u.test(text.trim())) return text.trim() || undefined;
  throw new Failure("invalid_request", `The ${field} has more than one line, or a control character.`);
}

export function canonicalUrl(typed: string): string {
  const text = typed.trim();
  if (text.length > MAX_URL_LENGTH) throw invalidUrl(`An address has at most ${MAX_URL_LENGTH} characters.`);
  if (/[\s\p{Cc}\\?#]/u.test(text)) throw invalidUrl("An address has no spaces, backslashes, ?query or #fragment.");
  const address = (text.includes("://") ? text : `https://${text}`).replace(/^http/i, "ws");
  const { protocol, hostname, pathname } = parseGatewayUrl(address);
  // URL forgets a port that is its scheme's default, and 80 is not the Gateway's.
  const spelled = /^\w+:\/\/[^/]*:(\d+)(\/|$)/.exec(address)?.[1];
  const port = Number(spelled ?? (protocol === "wss:" ? 443 : DEFAULT_GATEWAY_PORT));
  if (port === 0) throw invalidUrl("A port is a number from 1 to 65535.");
  return `${protocol}//${hostname}:${port}${pathname}`;
}

function invalidUrl(message: string): Failure {
  return new Failure("invalid_gateway_url", message);
}

export function idOf(canonical: string): string {
  return `manual-${Bun.SHA256.hash(canonical, "hex").slice(0, 32)}`;
}

const fold = (text: string): string => text.normalize().toLowerCase();
const compare = (a: string, b: string): number => Number(a > b) - Number(a < b);

export function inListOrder(entries: readonly SavedEntry[]): SavedEntry[] {
  return entries.toSorted((a, b) => compare(fold(a.name), fold(b.name)) || compare(a.url, b.url));
}

export function findEntry(entries: readonly SavedEntry[], idOrName: string): SavedEntry {
  const exact = entries.find(({ id }) => id === idOrName);
  const matches = exact ? [exact] : entries.filter(({ name }) => fold(name) === fold(idOrName));
  const [match, another] = matches;
  if (!match) throw new Failure("not_found", 'No saved Gateway has that id or name. See "openclaw-mac gateway list".');
  if (!another) return match;
  const candidates = matches.map(({ name, id }) => `${name} (${id})`).sort();
  throw new Failure("ambiguous_name", `Several Gateways have that name. Use an id: ${candidates.join(", ")}.`);
}
