// The bridge without its socket: the host serves it, and the client runs it for local execution.

import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { BUILD, VERSION } from "../base/version.ts";
import { type Oversight, overseen } from "../commands/effects.ts";
import { whileUnlocked } from "../commands/screen/lock.ts";
import type { Desktop, PermissionMap } from "../desktop/desktop.ts";
import type { InputQueue } from "../desktop/input-queue.ts";
import { settlesWithin } from "../process/timer.ts";
import { type Case, decodeCase, decodePayload, encodeCase } from "./codec.ts";
import { ElementFinder } from "./element-finder.ts";
import { BridgeError, errorReply } from "./errors.ts";
import { KNOWN_CASES } from "./known-cases.ts";
import { type Call, effectOf, NO_PAYLOAD, type Operation, operation } from "./operation.ts";
import { appOperations } from "./operations/apps.ts";
import { captureOperations } from "./operations/capture.ts";
import { elementOperations } from "./operations/elements.ts";
import { inputOperations } from "./operations/input.ts";
import { snapshotOperations } from "./operations/snapshots.ts";
import { MAX_MESSAGE_BYTES, NEWEST_MINOR, PROTOCOL_MAJOR } from "./protocol.ts";
import { SnapshotStore } from "./snapshots.ts";

const STATUS_WAIT_MS = 900;

const handshakeSchema = z.object({
  protocolVersion: z.object({ major: z.int(), minor: z.int() }),
  client: z.object({ processIdentifier: z.int() }),
});

export interface ServiceOptions extends Oversight {
  desktop: Desktop;
  inputQueue: InputQueue;
  hostKind?: "gui" | "inProcess";
}

export class BridgeService {
  private readonly snapshots = new SnapshotStore();
  private readonly operations: Map<string, Operation>;
  private readonly greeting = operation({}, handshakeSchema, ({ protocolVersion }) => this.handshake(protocolVersion));

  constructor(private readonly options: ServiceOptions) {
    const { screen, apps, input, elements } = options.desktop;
    const finder = elements && apps && new ElementFinder(elements, apps, this.snapshots);
    const possibleHere: Record<string, Operation> = {
      permissionsStatus: operation({}, NO_PAYLOAD, () => this.permissionsStatus()),
      ...snapshotOperations(this.snapshots),
      ...(screen && captureOperations(screen, apps)),
      ...(apps && appOperations(apps)),
      ...(input && inputOperations(input, screen, finder)),
      ...(finder && elementOperations(finder, this.snapshots)),
    };
    this.operations = new Map(Object.entries(possibleHere));
  }

  /** One JSON document in, one out. It never rejects, and never raises a permission prompt. */
  async handle(request: string, signal: AbortSignal, pid?: number): Promise<string> {
    try {
      const reply = encodeCase(await this.recorded(decodeCase(request), signal, pid));
      if (Buffer.byteLength(reply) <= MAX_MESSAGE_BYTES) return reply;
      throw new BridgeError("invalidRequest", "The reply would be over 64 MiB. Ask for less.");
    } catch (error) {
      return errorReply(signal.aborted ? signal.reason : error);
    }
  }

  /** Forgets the snapshots, and lets go of their elements. */
  close(): void {
    this.snapshots.remove();
  }

  private recorded(request: Case, signal: AbortSignal, pid: number | undefined): Promise<Case> {
    const perform = (guarded: AbortSignal): Promise<Case> => this.perform(request, guarded);
    const { name: command } = request;
    const found = this.operations.get(command);
    if (!found || command === "permissionsStatus") return perform(signal);
    const origin = this.options.hostKind === "inProcess" ? "cli" : "bridge";
    const peer = pid ? `pid ${pid}` : undefined;
    return overseen(this.options, effectOf(found), { kind: "bridge", origin, peer, command }, signal, perform);
  }

  private async perform(request: Case, signal: AbortSignal): Promise<Case> {
    const { name } = request;
    const found = name === "handshake" ? this.greeting : this.operations.get(name);
    if (!found) {
      if (KNOWN_CASES.has(name)) throw new BridgeError("operationNotSupported", `This host does not offer ${name}.`);
      throw new Failure("decodingFailed", `${JSON.stringify(name.slice(0, 60))} is not a request of this protocol.`);
    }
    const payload = decodePayload(found.schema, request);
    const granted = found.needs && (await this.options.desktop.permissions.check());
    const permission = found.needs?.find((needed) => !granted?.[needed]);
    if (permission) {
      const message = `${name} needs the ${permission} permission. Run "openclaw-mac permissions request ${permission}".`;
      throw new BridgeError("permissionDenied", message, { permission });
    }
    const { desktop, inputQueue } = this.options;
    const act: Call["act"] = (action) =>
      whileUnlocked(desktop.screen, (locked) =>
        inputQueue.run({ signal: AbortSignal.any([signal, locked]), owner: "bridge" }, action),
      );
    return (await found.run(payload, { signal, act })) ?? { name: "ok" };
  }

  /** A host does not negotiate down: the client asks again with a lower version. */
  private async handshake({ major, minor }: { major: number; minor: number }): Promise<Case> {
    if (major !== PROTOCOL_MAJOR || minor < 0 || minor > NEWEST_MINOR) {
      const range = `${PROTOCOL_MAJOR}.0 to ${PROTOCOL_MAJOR}.${NEWEST_MINOR}`;
      throw new BridgeError("versionMismatch", `This host speaks protocol ${range}, not ${major}.${minor}.`);
    }
    const granted = await this.options.desktop.permissions.check();
    const known = [...this.operations].filter(([, { since = 0 }]) => since <= minor);
    const enabled = known.filter(([, { needs = [] }]) => needs.every((needed) => granted[needed]));
    const payload = {
      negotiatedVersion: { major, minor },
      hostKind: this.options.hostKind ?? "gui",
      build: `${VERSION} (${BUILD})`,
      supportedOperations: known.map(([name]) => name).sort(),
      enabledOperations: enabled.map(([name]) => name).sort(),
      permissions: describePermissions(granted),
      permissionTags: Object.fromEntries(known.map(([name, { needs = [] }]) => [name, needs])),
    };
    return { name: "handshake", payload };
  }

  /** A system that is slow to say is busy. Reporting it as denied would send the user to System Settings. */
  private async permissionsStatus(): Promise<Case> {
    const granted = this.options.desktop.permissions.check();
    if (!(await settlesWithin(granted, STATUS_WAIT_MS))) {
      throw new BridgeError("serverBusy", "The system is too busy to report its permissions. Try again.");
    }
    return { name: "permissionsStatus", payload: describePermissions(await granted) };
  }
}

function describePermissions({ screenRecording = false, accessibility = false, appleScript = false }: PermissionMap) {
  return { screenRecording, accessibility, appleScript, postEvent: accessibility };
}
