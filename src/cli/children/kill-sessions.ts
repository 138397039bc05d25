import { killSession } from "../../process/session.ts";
import { usageError } from "../grammar/arguments.ts";
import { command } from "../grammar/command.ts";

export default command({
  description: "For the watchdog: kill what is left of the commands of an app that has died",
  examples: [],
  rest: "the ids of the sessions, and the marks of confined commands",
  args: {},
  ownerOnly: true,
  async run({ rest }) {
    const marks = process.platform === "linux" ? await import("../../process/marks.ts") : undefined;
    // As a group, 0 would mean our own and 1 every process.
    if (!rest.every((id) => marks?.isMark(Number(id)) || (/^\d{1,9}$/.test(id) && Number(id) > 1)))
      throw usageError("A session's id is a number above 1.");
    await Promise.all(rest.map(Number).map((id) => (marks?.isMark(id) ? marks.killMarked(id) : killSession(id))));
  },
});
