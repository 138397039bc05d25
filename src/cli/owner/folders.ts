import { messageOf } from "../../base/failure.ts";
import { isWithin } from "../../base/paths.ts";
import { isWhollyWritable } from "../../confine/access.ts";
import { Places } from "../../confine/places.ts";
import { allowableFolder, typedFolder } from "../../setup/typed-folder.ts";
import { realFolder } from "../../state/folders.ts";
import { State } from "../../state/state.ts";
import { LIMITS } from "../../undo/limits.ts";
import { command, type Group } from "../grammar/command.ts";
import { formatDuration } from "../grammar/duration.ts";
import { isTerminal, printList, printResult, warn } from "../output.ts";

const DIR = { type: "positional", required: true, description: "A folder" } as const;

/** The folder is allowed by now, so a failure here is only one more note. */
async function gapsOfUndo(state: State, places: Places, path: string): Promise<string[]> {
  try {
    if (!state.settings.current()["undo.enabled"]) return ["Not covered by undo: everything (undo.enabled is false)"];
    if (isTerminal(2)) {
      // Here the owner can watch it, and the agent's first command need not wait for it.
      const [{ coverFolders }, { describeGaps }, { Store }] = await Promise.all([
        import("./first-checkpoint.ts"),
        import("../../undo/coverage.ts"),
        import("../../undo/store/store.ts"),
      ]);
      using store = new Store(state.profile);
      return describeGaps(await coverFolders(state, store, [path]), LIMITS);
    }
    const { describeCoverage } = await import("../../undo/checkpoints.ts");
    return await describeCoverage(path, places.hidden(), state.profile);
  } catch (error) {
    return [`Cannot tell what undo covers. ${messageOf(error)}`];
  }
}

const list = command({
  description: "Show the folders that are allowed, and those that you refused lately",
  examples: ["folders list", "folders list --json"],
  async run({ profile, env, json }) {
    using state = new State(profile, env);
    const inForce = state.folders.allowed();
    const places = new Places(state);
    const statusOf = (path: string): string => {
      if (!inForce.includes(path)) return realFolder(path) ? "link" : "missing";
      return places.canBeAllowed(path) ? "allowed" : "hidden";
    };
    const folders = [
      ...state.folders.stored().allowed.map((path) => ({ path, status: statusOf(path), untilMs: null })),
      ...state.folders.refusals().map((refusal) => ({ ...refusal, status: "refused" })),
    ];
    const rows = folders.map(({ path, status, untilMs }) => [
      path,
      status === "allowed"
        ? status
        : untilMs
          ? `refused for ${formatDuration(untilMs - Date.now())}`
          : `${status}, so not in force`,
    ]);
    const none = 'No folder is allowed. Allow one with "openclaw-mac folders allow DIR".';
    printList({ json, env }, folders, ["FOLDER", "STATUS"], rows, none);
  },
});

const allow = command({
  description: "Let an agent's confined commands change a folder and all that is in it",
  examples: ["folders allow ~/code/app", "folders allow ."],
  args: { dir: DIR },
  ownerOnly: true,
  async run({ args, profile, env, json }) {
    using state = new State(profile, env);
    const path = await state.folders.allow(allowableFolder(state, args.dir), { origin: "cli" });
    const places = new Places(state);
    const notCovered = await gapsOfUndo(state, places, path);
    const notes = notCovered.map((note) => ({ note, colour: "yellow" as const }));
    printResult({ json, env }, { path, status: "allowed", notCovered }, [
      [`An agent may now change ${path}.`],
      ...notes,
    ]);
    if (!json && isWithin(realFolder(profile.home) ?? profile.home, path))
      warn(
        "Start-up files, programs on PATH and hidden paths stay protected. A project's own folder is the safer choice.",
      );
    if (
      !json &&
      process.platform === "linux" &&
      !isWhollyWritable(places.limits(undefined), path) &&
      !places.isHidden(path)
    )
      warn(
        "It holds a protected path, so nothing can be created, removed or renamed directly in it. Its other subfolders work.",
      );
  },
});

const revoke = command({
  description: "Make a folder read-only again, from the next command on",
  examples: ["folders revoke ~/code/app"],
  args: { dir: DIR },
  ownerOnly: true,
  async run({ args, profile, env, json }) {
    using state = new State(profile, env);
    const path = await state.folders.revoke(typedFolder(args.dir, profile), { origin: "cli" });
    printResult({ json, env }, { path, status: "revoked" }, [[`Revoked ${path}.`]]);
    const above = state.folders.allowed().find((folder) => isWithin(path, folder));
    if (above) warn(`It can still be changed, since it lies in ${above}, which is allowed.`);
  },
});

export default {
  description: "Choose the folders that an agent may change. The app need not run",
  commands: { list, allow, revoke },
  fallback: "list",
} satisfies Group;
