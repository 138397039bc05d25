import type { ResponsePacket } from "multicast-dns";

const SERVICE_TYPE = "_openclaw-gw._tcp";
export const SERVICE_NAME = `${SERVICE_TYPE}.local`;
export const MAX_GATEWAYS = 256;

/** What an announcement claims. Anybody on the network can send one, so none of it is a reason to trust a host. */
export interface DiscoveredGateway {
  displayName: string;
  lanHost?: string;
  tailnetDns?: string;
  sshPort: number;
  gatewayPort?: number;
  gatewayTls: boolean;
  gatewayDirectReachable: boolean;
  cliPath?: string;
  stableID: string;
  debugID: string;
  isLocal: boolean;
}

interface Instance {
  fullName: string;
  isLocal: boolean;
  txt?: Map<string, string>;
}

/** The Gateways that mDNS responses have announced so far. */
export class Announcements {
  readonly #instances = new Map<string, Instance>();

  /** `isLocal` says that the packet came from this machine. */
  add({ answers, additionals }: Pick<ResponsePacket, "answers" | "additionals">, isLocal: boolean): void {
    const records = [...answers, ...additionals];
    for (const record of records) {
      if (record.type !== "PTR" || record.name.toLowerCase() !== SERVICE_NAME) continue;
      const key = record.data.toLowerCase();
      // A lifetime of zero withdraws the record.
      if (record.ttl === 0) this.#instances.delete(key);
      else if (key.endsWith(`.${SERVICE_NAME}`) && !this.#instances.has(key) && this.#instances.size < MAX_GATEWAYS)
        this.#instances.set(key, { fullName: record.data, isLocal });
    }
    for (const record of records) {
      const instance = this.#instances.get(record.name.toLowerCase());
      if (instance && record.type === "TXT" && record.ttl !== 0) instance.txt = parseTxt([record.data].flat());
    }
  }

  /** The instances whose TXT record has yet to be asked for. */
  incomplete(): string[] {
    return [...this.#instances.values()].filter(({ txt }) => !txt).map(({ fullName }) => fullName);
  }

  gateways(): DiscoveredGateway[] {
    return [...this.#instances.values()].map(describe).sort((a, b) => a.displayName.localeCompare(b.displayName));
  }
}

/** By RFC 6763, keys ignore letter case and the first of a repeated key counts. */
function parseTxt(entries: readonly (string | Buffer)[]): Map<string, string> {
  const txt = new Map<string, string>();
  for (const entry of entries) {
    const [, key, value = ""] = /^([^=]+)=(.*)$/s.exec(entry.toString()) ?? [];
    if (key && !txt.has(key.toLowerCase())) txt.set(key.toLowerCase(), value.trim());
  }
  return txt;
}

function describe({ fullName, isLocal, txt }: Instance): DiscoveredGateway {
  const text = (key: string): string | undefined => txt?.get(key.toLowerCase()) || undefined;
  const flag = (key: string): boolean => /^(1|true|yes)$/i.test(text(key) ?? "");
  const port = (key: string): number | undefined => {
    const number = /^\d+$/.test(text(key) ?? "") ? Number(text(key)) : 0;
    return number >= 1 && number <= 65535 ? number : undefined;
  };
  const name = withSingleSpaces(fullName.slice(0, -SERVICE_NAME.length - 1));
  return {
    displayName: withoutSuffixes(text("displayName") ?? "") || withoutSuffixes(name),
    lanHost: text("lanHost"),
    tailnetDns: text("tailnetDns"),
    sshPort: port("sshPort") ?? 22,
    gatewayPort: port("gatewayPort"),
    gatewayTls: flag("gatewayTls"),
    gatewayDirectReachable: flag("gatewayDirectReachable"),
    cliPath: text("cliPath"),
    stableID: `${SERVICE_TYPE}|local.|${name}`,
    debugID: `${fullName}.`,
    isLocal,
  };
}

function withSingleSpaces(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** The Gateway adds "(OpenClaw)" to its machine's name, and mDNS a number when two names clash. */
function withoutSuffixes(name: string): string {
  return withSingleSpaces(name).replace(/( \(OpenClaw\))?( \(\d+\))?$/, "");
}
