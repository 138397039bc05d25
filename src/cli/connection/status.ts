import type { AppStatus } from "../../api/control-wire.ts";
import { wasStopped } from "../../api/launch.ts";
import { codeOf } from "../../base/failure.ts";
import { Marker } from "../../state/marker.ts";
import { command } from "../grammar/command.ts";
import { type Cell, header, isTerminal, printResult, type Row } from "../output.ts";
import { CONTROL_FLAGS, control, errorRows, gatewayRows, stateCell } from "./control.ts";

const PAUSED: Cell = { text: 'Agents are paused until "openclaw-mac resume"', colour: "yellow" };

function nodeRows({ node, primary }: AppStatus): Row[] {
  if (!node) return [];
  const { state, id = "", advice, error, nextAttemptAt } = node;
  const notes = [...advice, ...(error ? [error] : [])].filter((line) => line !== primary.connection.error);
  if (nextAttemptAt)
    notes.push(`Next attempt in ${Math.max(0, Math.ceil((Date.parse(nextAttemptAt) - Date.now()) / 1000))} s.`);
  const cell: Cell = state === "pairing" ? { text: state, colour: "yellow" } : stateCell({ state });
  return [
    ...(isTerminal(1) ? [["  as a node", cell, id]] : []),
    ...notes.map((note): Row => ({ note, colour: "yellow" })),
  ];
}

export default command({
  description: "Show the app's connections",
  examples: ["status", "status --json --no-launch"],
  args: CONTROL_FLAGS,
  async run(context) {
    const { profile } = context;
    const paused = new Marker(profile, "paused").isSet() || undefined;
    const pauseRows: Row[] = paused ? [[PAUSED]] : [];
    const status = await control(context, "status", {}).catch((error: unknown) => {
      if (codeOf(error) === "unreachable" && wasStopped(profile))
        printResult(context, { stopped: true, paused }, [
          [`OpenClaw is stopped · profile ${profile.name}`],
          ...pauseRows,
        ]);
      throw error;
    });
    const { app, primary, gateways } = status;
    printResult(context, { ...status, paused }, [
      [`OpenClaw ${app.version} (${app.build}) · profile ${app.profile}`],
      ...pauseRows,
      header("NAME", "CONNECTION", "URL"),
      [`Primary (${primary.mode})`, stateCell(primary.connection), primary.url],
      ...errorRows(primary.connection),
      ...nodeRows(status),
      ...gateways.flatMap(gatewayRows),
    ]);
  },
});
