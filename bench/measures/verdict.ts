import { Judge } from "../../src/exec/judge.ts";
import { type AllowlistEntry, EMPTY_DOCUMENT } from "../../src/policy/document.ts";
import { describeReasons } from "../../src/policy/reasons.ts";
import { readRunRequest } from "../../src/policy/request.ts";
import { State } from "../../src/state/state.ts";
import { Product } from "../../test/support/harness/product.ts";
import { scratchDir } from "../../test/support/scratch.ts";
import { type Comparison, type Measure, medianMs } from "../measure.ts";
import { writeRules } from "../rules.ts";

const COUNT = 1000;

function entry(n: number): AllowlistEntry {
  const patterns = [`/opt/tools/tool${n}`, `tool${n}`, `/usr/bin/tool${n}-*`, `/usr/**/tool${n}`, `~/bin/*/tool${n}`];
  const pattern = patterns[(n % 10) >> 1] ?? "";
  return n % 20 === 0 ? { pattern: "/usr/bin/id", argPattern: `^--option${n}( \\w+)*$` } : { pattern };
}

const verdict: Measure = async () => {
  const { home, profile, env } = new Product(scratchDir());
  using state = new State(profile, env);
  const judge = new Judge(state);
  const numbers = Array.from({ length: COUNT }, (_, n) => n);
  writeRules(profile, COUNT);
  const allowlist = [...numbers.slice(2).map(entry), { pattern: "/usr/bin/id" }, { pattern: "/usr/bin/un*" }];
  const document = { ...EMPTY_DOCUMENT, agents: { main: { security: "allowlist" as const, allowlist } } };

  const measure = async (what: string, command: string[]): Promise<Comparison> => {
    const judged = (): void => {
      const { kind, reasons } = judge.judge(readRunRequest({ command, cwd: home, agentId: "main" }), document).verdict;
      if (kind !== "allow") throw new Error(`${command.join(" ")}: ${describeReasons(reasons)}`);
    };
    const rounds: number[] = [];
    while (rounds.length <= 5) rounds.push(await medianMs(judged, 200));
    return { title: `Verdict on ${what}, 1,000 entries and 1,000 rules`, unit: "ms", ours: rounds.slice(1), atMost: 1 };
  };
  return [await measure("a program", ["id", "-u"]), await measure("a chain of two", ["sh", "-c", "uname -s && id -u"])];
};

export default verdict;
