import { appStatusSchema } from "../ipc/control-wire.ts";
import { command } from "./command.ts";
import { CONTROL_FLAGS, control, errorRows, gatewayRows, printResult, stateCell } from "./control.ts";
import { header } from "./output.ts";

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
      ...gateways.flatMap(gatewayRows),
    ]);
  },
});
