import { type AppStatus, appStatusSchema } from "../ipc/control-wire.ts";
import { command } from "./command.ts";
import { CONTROL_FLAGS, control, errorRows, gatewayRows, printResult, stateCell } from "./control.ts";
import { type Cell, header, isTerminal } from "./output.ts";

/** Only for a person: a script gets upstream's rows and no others. */
function nodeRows({ node, primary }: AppStatus): Cell[][] {
  if (!node || !isTerminal(1)) return [];
  const { state, id = "", error, advice } = node;
  const notes = [...advice, ...(error ? [error] : [])].filter((line) => line !== primary.connection.error);
  return [
    ["  as a node", state === "pairing" ? { text: state, colour: "yellow" } : stateCell({ state }), id],
    ...notes.map((line): Cell[] => [{ text: `  ${line}`, colour: "yellow" }]),
  ];
}

export default command({
  description: "Show the app's connections",
  examples: ["status", "status --json --no-launch"],
  args: CONTROL_FLAGS,
  async run(context) {
    const status = await control(context, { operation: "status" }, appStatusSchema);
    const { app, primary, gateways } = status;
    return printResult(context, status, [
      [`OpenClaw ${app.version} (${app.build}) · profile ${app.profile}`],
      header("NAME", "CONNECTION", "URL"),
      [`Primary (${primary.mode})`, stateCell(primary.connection), primary.url],
      ...errorRows(primary.connection),
      ...nodeRows(status),
      ...gateways.flatMap(gatewayRows),
    ]);
  },
});
