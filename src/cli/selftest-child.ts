import { CHECKS } from "../app/selftest/checks.ts";
import { beVictim, VICTIM } from "../app/selftest/kernel.ts";
import { outcomeOf } from "../app/selftest/outcome.ts";
import { usageError } from "./arguments.ts";
import { command } from "./command.ts";

export default command({
  description: "One check of selftest, in the current directory",
  examples: [],
  args: { name: { type: "positional", required: true } },
  async run({ args: { name } }) {
    const check = CHECKS.get(name);
    if (check) console.log(JSON.stringify(await outcomeOf(check)));
    else if (name === VICTIM) await beVictim();
    else throw usageError(`There is no check "${name}".`);
    return 0;
  },
});
