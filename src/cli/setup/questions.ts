import { consola, type PromptOptions } from "consola";
import type { ControlRequest } from "../../api/control-wire.ts";
import { escapeForDisplay } from "../../base/display.ts";
import { codeOf, Failure, messageOf } from "../../base/failure.ts";
import { LEVEL_NAMES, LEVELS, type Level, levelInForce } from "../../diagnose/policy-level.ts";
import { discoverGateways } from "../../gateway/discovery.ts";
import { DEFAULT_GATEWAY_PORT } from "../../gateway/url.ts";
import { unlessAborted } from "../../process/timer.ts";
import { isPrimaryAlready, type KnownGateways, withPlainCode } from "../../setup/gateway.ts";
import { allowableFolder } from "../../setup/typed-folder.ts";
import type { State } from "../../state/state.ts";
import { cancelled, say, WizardTerminal } from "../connection/wizard-terminal.ts";

const DISCOVERY_MS = 2000;

interface Choice<T> {
  label: string;
  value: T;
}

/** What `setup` asks at a terminal. Ctrl-C is a "cancelled" Failure. */
export class Questions {
  constructor(
    private readonly state: State,
    private readonly signal: AbortSignal,
  ) {}

  /** Undefined keeps the primary. */
  gateway({ configured, local }: KnownGateways): Promise<ControlRequest | undefined> {
    const here = `On this computer${local ? ` (${local})` : ""}`;
    const ways: (Choice<() => Promise<ControlRequest | undefined>> | undefined | "")[] = [
      configured && { label: `As it is set: ${configured}`, value: async () => undefined },
      local && { label: here, value: async () => ({ mode: "local" }) },
      { label: "On a machine that I can reach over SSH", value: () => this.overSsh() },
      { label: "At an address", value: () => this.atAddress() },
      { label: "I have a setup code", value: async () => ({ setupCode: await this.secret("Paste the setup code:") }) },
      { label: "Look on the local network", value: () => this.discovered() },
    ];
    return this.untilValid(async () => {
      const way = await this.select(
        "Where is your OpenClaw Gateway?",
        ways.filter((each) => !!each),
      );
      const answer = await way();
      const request = answer && (await withPlainCode(this.state, answer, this.signal));
      if (request) isPrimaryAlready(this.state, request);
      return request;
    });
  }

  /** Undefined keeps the policy, with its details. */
  async policy(): Promise<Level | undefined> {
    const current = await levelInForce(this.state, "main");
    const choices = LEVEL_NAMES.map((value) => ({ label: `${value}: ${LEVELS[value].means}`, value }));
    const chosen = await this.select("What may the agent run?", choices, LEVEL_NAMES.indexOf(current));
    return chosen === current ? undefined : chosen;
  }

  async folders(): Promise<string[]> {
    const folders: string[] = [];
    for (;;) {
      const which = folders.length + this.state.folders.allowed().length > 0 ? "Another" : "A";
      const folder = await this.untilValid(async () => {
        const typed = await this.text(`${which} folder that it may change (Enter for none)`);
        return typed && allowableFolder(this.state, typed);
      });
      if (!folder) return folders;
      folders.push(folder);
    }
  }

  async confirm(question: string): Promise<boolean> {
    return (await this.ask(question, { type: "confirm", initial: true })) === true;
  }

  consent(commands: string[]): Promise<boolean> {
    say(["", "The agent's commands come here only after this change on the Gateway:", ...commands].join("\n  "));
    return this.confirm("Change the Gateway's config?");
  }

  private async overSsh(initial?: string, remotePort?: number): Promise<ControlRequest> {
    const sshTarget = await this.text("Its SSH target, as [user@]host[:port]", initial);
    return this.withSecret({ transport: "ssh", sshTarget, remotePort });
  }

  private async atAddress(initial?: string): Promise<ControlRequest> {
    return this.withSecret({ transport: "direct", url: await this.text("Its ws:// or wss:// address", initial) });
  }

  private async discovered(): Promise<ControlRequest> {
    const { gateways, problem = "No Gateway announces itself" } = await discoverGateways(DISCOVERY_MS);
    const choices = gateways.flatMap((value) => {
      const host = value.tailnetDns ?? value.lanHost;
      return host ? [{ label: `${value.displayName} (${host})`, value: { ...value, host } }] : [];
    });
    if (choices.length === 0) throw new Failure("not_found", `${problem}.`);
    const found = await this.select("Anybody on the network can announce a Gateway. Which is yours?", choices);
    const { host, sshPort, gatewayTls, gatewayDirectReachable, gatewayPort = DEFAULT_GATEWAY_PORT } = found;
    if (!gatewayDirectReachable) return this.overSsh(escapeForDisplay(`${host}:${sshPort}`), gatewayPort);
    return this.atAddress(escapeForDisplay(`${gatewayTls ? "wss" : "ws"}://${host}:${gatewayPort}`));
  }

  private async withSecret(route: ControlRequest): Promise<ControlRequest> {
    // A mistyped address is refused before the secret is asked for.
    isPrimaryAlready(this.state, route);
    const kind = await this.select("How does it let you in? See gateway.auth in its openclaw.json", [
      { label: "A token", value: "token" },
      { label: "A password", value: "password" },
      { label: "Neither", value: undefined },
    ]);
    return kind ? { ...route, [kind]: await this.secret(`Paste the ${kind}:`) } : route;
  }

  /** consola has no prompt that hides what is typed. */
  private async secret(question: string): Promise<string> {
    using terminal = new WizardTerminal(this.signal);
    return await terminal.ask(`${question} (not shown)`, { secret: true });
  }

  private async text(question: string, initial?: string): Promise<string> {
    return String((await this.ask(question, { type: "text", initial })) ?? "").trim();
  }

  private async select<T>(question: string, choices: Choice<T>[], initial = 0): Promise<T> {
    const options = choices.map(({ label }, index) => ({ label: escapeForDisplay(label), value: String(index) }));
    const index = Number(await this.ask(question, { type: "select", options, initial: String(initial) }));
    return (choices[index] as Choice<T>).value;
  }

  private async ask(question: string, options: PromptOptions): Promise<unknown> {
    const answer: unknown = await unlessAborted(
      consola.prompt(question, { ...options, cancel: "symbol" }),
      this.signal,
    );
    if (typeof answer === "symbol") throw cancelled();
    return answer;
  }

  private async untilValid<T>(ask: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await ask();
      } catch (error) {
        if (!(error instanceof Failure) || codeOf(error) === "cancelled") throw error;
        say(messageOf(error));
      }
    }
  }
}
