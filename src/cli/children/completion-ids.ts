import { callApp } from "../../api/operation-client.ts";
import { escapeForDisplay } from "../../base/display.ts";
import { listGrants } from "../../state/grants/grants.ts";
import { SavedGatewayTable } from "../../state/saved-gateway-table.ts";
import { State } from "../../state/state.ts";
import { command } from "../grammar/command.ts";

/** Somebody is waiting at a prompt. */
const PATIENCE_MS = 2000;
const MAX_ABOUT_CHARS = 80;
const MAX_CHANGES = 50;

type Id = readonly [id: string, about: string];

const SOURCES = {
  approvals: async (state) => (await callApp(state, "approvals.pending", {})).map(({ id, command }) => [id, command]),
  jobs: async (state) => (await callApp(state, "jobs.list", {})).map(({ id, command }) => [id, command]),
  grants: async (state) => (await listGrants(state)).map(({ id, allows }) => [id, allows]),
  rules: async (state) =>
    state.rules().all.map(({ number, decision, argv }) => [String(number), [decision, ...argv].join(" ")]),
  folders: async ({ folders }) => [
    ...folders.stored().allowed.map((path): Id => [path, "allowed"]),
    ...folders.refusals().map(({ path }): Id => [path, "refused"]),
  ],
  gateways: async ({ database }) =>
    new SavedGatewayTable(database).entries().flatMap(({ id, name, url }): Id[] => [
      [name, url],
      [id, name],
    ]),
  async changes({ profile }) {
    const [{ Store }, { changesOf }] = await Promise.all([
      import("../../undo/store/store.ts"),
      import("../../undo/history.ts"),
    ]);
    using store = new Store(profile);
    if (!store.exists()) return [];
    return await store.use(async (session) => {
      const ids: Id[] = [];
      for (const { id, command } of await session.journal.newestFirst()) {
        if ((await changesOf(session, id)).length > 0 && ids.push([id, command]) === MAX_CHANGES) break;
      }
      return ids;
    });
  },
} satisfies Record<string, (state: State) => Promise<Id[]>>;

export type IdKind = keyof typeof SOURCES;

export default command({
  description: "List ids for a completion script. It starts nothing, and prints nothing of a failure",
  examples: [],
  args: { kind: { type: "positional", required: true } },
  async run({ args, profile, env }) {
    if (!Object.hasOwn(SOURCES, args.kind)) return;
    using state = new State(profile, env);
    const listing = SOURCES[args.kind as IdKind](state).catch((): Id[] => []);
    for (const [id, about] of (await Promise.race([listing, Bun.sleep(PATIENCE_MS)])) ?? []) {
      if (escapeForDisplay(id) === id) console.log(`${id}\t${escapeForDisplay(about.slice(0, MAX_ABOUT_CHARS))}`);
    }
  },
});
