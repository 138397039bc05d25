import { createSocket } from "node:dgram";
import { networkInterfaces } from "node:os";
import multicastDns from "multicast-dns";
import { messageOf } from "../base/failure.ts";
import { startTimer } from "../process/timer.ts";
import { Announcements, type DiscoveredGateway, SERVICE_NAME } from "./discovery-records.ts";

/** Multicast gets lost, so the question is repeated: after a second, then ever more slowly, as RFC 6762 asks. */
const FIRST_REPEAT_MS = 1000;

export interface Discovery {
  gateways: DiscoveredGateway[];
  /** Why the network could not be asked. */
  problem?: string;
}

/** Browses the local network over mDNS for `windowMs`. It connects to nothing that it finds. */
export async function discoverGateways(windowMs: number): Promise<Discovery> {
  const interfaces = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  const ownAddresses = interfaces.filter(({ family }) => family === "IPv4").map(({ address }) => address);
  const announcements = new Announcements();
  const { promise: ended, resolve: end } = Promise.withResolvers<string | undefined>();
  const socket = createSocket({ type: "udp4", reuseAddr: true });
  const mdns = multicastDns({ socket });
  mdns.on("error", (error) => end(error.message));
  mdns.on("response", (packet, sender) => announcements.add(packet, ownAddresses.includes(sender.address)));

  const query = (name: string, type: "PTR" | "TXT"): Promise<void> =>
    new Promise((resolve, reject) => mdns.query(name, type, (error) => (error ? reject(error) : resolve())));
  let cancelRepeat: (() => void) | undefined;
  // On every interface, since the default route may be a VPN's. One that works is enough.
  const ask = async (repeatMs: number): Promise<void> => {
    cancelRepeat = startTimer(repeatMs, () => void ask(2 * repeatMs));
    const problems: string[] = [];
    for (const address of ownAddresses) {
      try {
        socket.setMulticastInterface(address);
        await query(SERVICE_NAME, "PTR");
        await Promise.allSettled(announcements.incomplete().map((name) => query(name, "TXT")));
      } catch (error) {
        problems.push(messageOf(error));
      }
    }
    if (problems.length === ownAddresses.length) end(problems[0] ?? "No interface has an IPv4 address");
  };
  mdns.on("ready", () => void ask(FIRST_REPEAT_MS));
  const cancelWindow = startTimer(windowMs, () => end(undefined));

  const problem = await ended;
  cancelWindow();
  cancelRepeat?.();
  mdns.destroy();
  return { gateways: announcements.gateways(), problem };
}
