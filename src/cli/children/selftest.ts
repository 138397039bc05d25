import { CHECKS } from "../../diagnose/selftest/checks.ts";
import { beVictim, VICTIM } from "../../diagnose/selftest/kernel.ts";
import { outcomeOf } from "../../diagnose/selftest/outcome.ts";
import { usageError } from "../grammar/arguments.ts";
import { command } from "../grammar/command.ts";

export default command({
  description: "One check of selftest, in the current directory",
  examples: [],
  args: { name: { type: "positional", required: true } },
  async run({ args: { name } }) {
    const check = CHECKS.get(name);
    if (check) console.log(JSON.stringify(await outcomeOf(check)));
    else if (name === VICTIM) await beVictim();
    else throw usageError(`There is no check "${name}".`);
  },
});
