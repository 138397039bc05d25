import { escapeForDisplay } from "../../base/display.ts";
import { messageOf } from "../../base/failure.ts";
import { log } from "../../base/log.ts";
import { Queue } from "../../base/queue.ts";
import type { Menu, MenuBar, Notifications, Permission, Permissions } from "../../desktop/desktop.ts";
import type { Service } from "../../service/service.ts";
import type { Pause } from "../../state/pause.ts";
import type { State } from "../../state/state.ts";
import type { AppNode } from "../node/app-node.ts";
import type { Primary } from "../primary/primary.ts";
import type { PromptQueue } from "../prompts/prompt-queue.ts";
import { menuOf, type Switch } from "./menu.ts";

export interface MenuParts {
  bar: MenuBar;
  state: State;
  permissions: Permissions;
  notifications?: Notifications;
  primary: Pick<Primary, "status" | "onChange">;
  node: Pick<AppNode, "status" | "refresh" | "onChange">;
  pause: Pause;
  prompts: Pick<PromptQueue, "changes" | "missed" | "askAgain">;
  login: Pick<Service, "isInstalled" | "install" | "uninstall">;
  quit(): void;
}

/** Keeps the menu current and does what is chosen in it. What sends no change event is read when the menu opens. */
export class MenuController {
  private readonly following = new DisposableStack();
  private readonly stopping = new AbortController();
  private readonly redraws = new Queue();
  private queued = false;
  private shown: Menu | undefined;
  private failure: string | undefined;
  /** What the last choice did. */
  private notice: string | undefined;

  constructor(private readonly parts: MenuParts) {
    const { bar, primary, node, state, prompts, pause } = parts;
    pause.onChange(this.update);
    prompts.changes.on("change", this.update);
    this.following.defer(() => prompts.changes.off("change", this.update));
    this.following.defer(bar.watch((action) => (action ? void this.choose(action) : this.update())));
    this.following.defer(primary.onChange(this.update));
    this.following.defer(node.onChange(this.update));
    this.following.defer(state.settings.onChange(this.update));
    this.update();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    this.following.dispose();
    await this.redraws.idle();
  }

  private async choose(action: string): Promise<void> {
    [this.failure, this.notice] = [undefined, undefined];
    try {
      await this.perform(action);
    } catch (error) {
      this.failure = messageOf(error);
      log.warn(`Menu: ${this.failure}`);
    }
    this.update();
  }

  private async perform(action: string): Promise<void> {
    const { state, permissions, node, pause, prompts, login, quit } = this.parts;
    const [name, value = ""] = action.split(" ");
    const on = value === "on";
    if (name === "quit") quit();
    else if (name === "undo") await this.undo();
    else if (name === "ask") await prompts.askAgain(value);
    else if (name === "login") await (on ? login.install() : login.uninstall());
    else if (name === "grant") {
      await permissions.request(value as Permission, this.stopping.signal);
      node.refresh();
    } else if (name === "pause") pause.set(on);
    else await state.changes.edit("app", () => state.settings.set(name as Switch, on));
  }

  /** The menu has closed by now, so the outcome is also shown outside it. */
  private async undo(): Promise<void> {
    const { state, notifications } = this.parts;
    const { undoLatest } = await import("../../undo/checkpoints.ts");
    this.notice = await undoLatest(state, { origin: "app" });
    const notice = { title: "Undo", body: escapeForDisplay(this.notice), priority: "active" } as const;
    const shown = notifications?.overlay?.(notice) ?? notifications?.notify(notice, this.stopping.signal);
    shown?.catch((error: unknown) => log.debug(messageOf(error)));
  }

  private readonly update = (): void => {
    if (this.queued) return;
    this.queued = true;
    this.redraws
      .run(() => this.redraw())
      .catch((error: unknown) => log.warn(`Could not update the menu: ${messageOf(error)}`));
  };

  private async redraw(): Promise<void> {
    this.queued = false;
    if (this.stopping.signal.aborted) return;
    const { bar, state, permissions, primary, node, pause, prompts, login } = this.parts;
    const problems = this.failure ? [this.failure] : [];
    // Pause and Quit must stay within reach, whatever else is broken.
    const read = async <T>(get: () => T): Promise<Awaited<T> | undefined> => {
      try {
        return await get();
      } catch (error) {
        problems.push(messageOf(error));
        return undefined;
      }
    };
    const menu = menuOf({
      permissions: (await read(() => permissions.check())) ?? {},
      switches: await read(state.settings.current),
      launchesAtLogin: (await read(() => login.isInstalled())) ?? false,
      profile: state.profile.name,
      paused: pause.active,
      primary: primary.status(),
      node: node.status(),
      missed: prompts.missed(),
      problems,
      notice: this.notice,
    });
    if (Bun.deepEquals(menu, this.shown)) return;
    await bar.show(menu);
    this.shown = menu;
  }
}
