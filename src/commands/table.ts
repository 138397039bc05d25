import * as z from "zod/mini";
import { Failure } from "../base/failure.ts";
import { isRecord } from "../base/schema.ts";
import type { Source } from "../state/audit/record.ts";
import { type Call, type Command, checkedParams, type DeviceContext } from "./command.ts";
import { EFFECTS, type Oversight, overseen, requirePermission } from "./effects.ts";
import { Declined } from "./failure.ts";
import { requireUnlocked } from "./screen/lock.ts";

/** Of a device command's params, only the action's name is sure to hold nothing private. */
const actionSchema = z.object({ action: z.string().check(z.regex(/^[a-z_]{1,40}$/)) });
const declinedSchema = z.object({ ok: z.literal(false), escalation: z.object({ reasonCode: z.string() }) });

interface Machine extends Oversight, Partial<Pick<DeviceContext, "desktop">> {
  settings: DeviceContext["settings"];
  origin: Source["origin"];
}

/** What this machine offers. Every call passes the checks of its command's effect, and the audit, here. */
export class CommandTable {
  constructor(
    private readonly commands: readonly Command[],
    private readonly machine: Machine,
  ) {}

  offered(): Command[] {
    return this.commands.filter(({ effect, unsupported }) => {
      const { switch: [setting] = [], staysOffered } = EFFECTS[effect];
      return !unsupported && (!setting || staysOffered || this.machine.settings()[setting]);
    });
  }

  find(name: string): Command {
    const command = this.commands.find((candidate) => candidate.name === name);
    if (command) return command;
    throw new Failure("UNAVAILABLE", "command not supported");
  }

  async call(
    command: Command,
    params: unknown,
    given: Omit<Call, "source">,
    origin = this.machine.origin,
  ): Promise<unknown> {
    const { address } = given.client;
    const source = { origin, peer: `Gateway ${URL.parse(address)?.host || address}` };
    const perform = (signal: AbortSignal) => this.perform(command, params, { ...given, source, signal });
    const { device, kind } = EFFECTS[command.effect];
    if (device && !command.forwarded) {
      const subject = command.subject?.(isRecord(params) ? params : {}) ?? [
        actionSchema.safeParse(params).data?.action,
      ];
      const words = [command.name, ...subject.filter((word) => typeof word === "string")];
      const event = { kind: kind ?? "device", ...source, command: words } as const;
      const refusalIn = (result: unknown) => declinedSchema.safeParse(result).data?.escalation.reasonCode;
      const work = () => overseen(this.machine, command.effect, event, given.signal, perform, refusalIn);
      return (kind && this.machine.track ? this.machine.track(work) : work()).catch((error: unknown) => {
        if (error instanceof Declined) return error.reply();
        throw error;
      });
    }
    // The executor pauses and records runs itself, since the exec socket reaches it too.
    return perform(given.signal).catch(async (error: unknown) => {
      const record = await command.refusalRecord?.(isRecord(params) ? params : {}, error);
      if (record) this.machine.audit?.record({ ...source, verdict: "deny", ...record });
      throw error;
    });
  }

  private async perform(command: Command, params: unknown, call: Call): Promise<unknown> {
    const checked = checkedParams(command, params);
    const { desktop } = this.machine;
    const { permission, unlocked } = EFFECTS[command.effect];
    await Promise.all([
      permission && desktop && requirePermission(desktop, permission),
      unlocked && desktop?.screen && requireUnlocked(desktop.screen),
    ]);
    return command.run(checked, call);
  }
}
