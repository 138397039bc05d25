import type { Places } from "../confine/places.ts";
import type { Sandbox } from "../confine/sandbox.ts";
import type { SandboxFacts } from "../policy/confinement.ts";
import type { RunRequest } from "../policy/request.ts";
import type { State } from "../state/state.ts";

interface Parts {
  sandbox: Sandbox;
  places: Places;
}

/** The sandbox and its places, loaded when a command first needs them. */
export class Confinement {
  private parts: Promise<Parts> | undefined;
  private unavailable: string | undefined;

  constructor(private readonly state: State) {}

  load(): Promise<Parts> {
    this.parts ??= Promise.all([import("../confine/sandbox.ts"), import("../confine/places.ts")]).then(
      ([{ Sandbox }, { Places }]) => ({ sandbox: new Sandbox(), places: new Places(this.state) }),
    );
    return this.parts;
  }

  /** Call before a verdict, which cannot wait to learn whether this system has a sandbox. */
  async probe({ runAs }: Pick<RunRequest, "runAs">): Promise<void> {
    if (runAs !== "owner") this.unavailable = await (await this.load()).sandbox.whyUnavailable();
  }

  facts(): SandboxFacts {
    return { mode: this.state.settings.current()["sandbox.mode"], unavailable: this.unavailable };
  }

  async stop(): Promise<void> {
    await (await this.parts)?.sandbox.stop();
  }
}
