import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { shellQuote } from "../../../src/shell/word.ts";
import { describeWith } from "../../support/programs.ts";
import { rounds } from "../../support/properties/rounds.ts";
import { ruled } from "./support.ts";

const RUNS = 600;
const one = fc.constantFrom;

const program = one(
  "rec",
  "rec",
  "./bin/rec",
  "r'e'c",
  "\\rec",
  "link",
  "~/bin/rec",
  "$P",
  "bin/re?",
  "echo",
  "=rec",
  "bin/rec(N)",
  "bin/re(c|x)",
  "$=P",
  "$commands[rec]",
  "r\\\nec",
);
const argument = one(
  ...["push", "push", "pull", "pull", "log push", '"pu"sh', "-v push", "$A", '"$A"', "pus[h]", "p*", "l*", "pu{sh,x}"],
  ...[
    "$(echo push)",
    "$'push'",
    "$E push",
    "''push",
    "2>&1 push",
    "pu$E'sh'",
    "lo$E",
    "{,} push",
    "pu\\\nsh",
    '$"push"',
    "push(N)",
    "pu(sh|x)",
    "(push)",
    "pus{h..h}",
    "${(L)A}",
    "$A[1,4]",
    "$~A",
    "log(:s/log/push/)",
  ],
);
/** Forms that hold a command at "%", separated by " ## ". */
const AS_TEXT = `true && % ## false || % ## : | % ## % & wait ## (%) ## ((%)) ## { %; } ## ! % ## if %; then :; fi ## # %
  ## : #\n% ## for i in 1; do %; done ## case a in a) %;; esac ## f() { %; }; f ## echo $(%) ## echo "$(%)" ## echo \`%\`
  ## v=$(%) ## cat <(%) ## cat <<E\n$(%)\nE ## cat <<'E'\n%\nE ## sh <<E\n%\nE ## sh <<'F'\n%\nF ## [[ a || % ]] ## : &>out %
  ## env V=1 % ## nice -n 1 % ## timeout 9 % ## command % ## exec % ## time % ## xargs % ## echo push | xargs -I@ %
  ## find bin -name rec -exec % \\; ## eval % ## echo % ## echo '%' ## echo "%" ## : $((0 $(%))) ## V=1 % ## >out %
  ## : \${U:-$(%)} ## : "\${U:-'$(%)'}" ## : $((%) ) ## cat <<-E\n\tE\n% ## : $[ ; % ; ] ## a=(1 $(%)) ## : {a,$(%)}
  ## noglob % ## nocorrect % ## - % ## repeat 1 % ## : =(%) ## () { % } ## {%} ## { : } always { % }
  ## for i (1) % ## if [[ a ]] % ## foreach i (1) %; end ## builtin command % ## exec -a x %`;
const AS_WORD =
  "sh -c % ## bash -ec % ## eval % ## trap % EXIT ## echo % | sh ## bash <<< % ## env -S % ## alias g=%\ng ## zsh -c %" +
  " ## emulate sh -c % ## : push(e:%:) ## c=%; : push(e:'eval $c':) ## functions[g]=%; g ## c=%; $=c ## aliases[g]=%; eval g";
const formsOf = (forms: string, spell: (inner: string) => string) =>
  forms.split(/\s+## /).map((form) => (inner: string) => form.replace("%", () => spell(inner)));
const FORMS = [...formsOf(AS_TEXT, String), ...formsOf(AS_WORD, shellQuote)];
const line = fc
  .tuple(program, argument, fc.array(one(...FORMS), { maxLength: 3 }))
  .map(([name, args, forms]) => forms.reduce((inner, form) => form(inner), `${name} ${args}`));

test.each([
  "$=P push",
  "rec $~A",
  "env =rec push",
  "repeat 1 ! rec push",
  "{rec push}",
  ">out if [[ a ]] rec push",
  ": *(e:'rec push':)",
  "functions[g]=rec",
])("%s asks under zsh, which reads it differently from bash", (text) => {
  const { decision } = ruled([{ decision: "deny", argv: ["rec", "push"] }]);
  expect(["zsh", "bash"].map((shell) => decision([shell, "-c", text]))).toEqual(["ask", "allow"]);
});

test.each([": $[ ; c='$(rec push)' ]", ": $(( '$(rec push)' ))", "(( '`rec push`' ))"])(
  "%s does not run unasked",
  (text) => {
    expect(ruled([{ decision: "deny", argv: ["rec", "push"] }]).decision(["bash", "-c", text])).not.toBe("allow");
  },
);

describeWith(["zsh"], "under the real shells", () => {
  test.each(["dash", "bash", "zsh"])("no line that %s may run unasked makes the forbidden call", (shell) => {
    const { home, env, decision } = ruled([{ decision: "deny", argv: ["rec", "push"] }]);
    const record = `${home}/record`;
    mkdirSync(`${home}/bin`);
    writeFileSync(`${home}/bin/rec`, `#!/bin/sh\n[ "$1" = -v ] && shift\necho "$1" >> ${record}\n`, { mode: 0o755 });
    symlinkSync("rec", `${home}/bin/link`);
    writeFileSync(`${home}/push`, "");
    const callsBy = (text: string) => {
      rmSync(record, { force: true });
      Bun.spawnSync([shell, "-c", text], { cwd: home, env: { ...env, P: "rec", A: "push" } });
      return existsSync(record) ? readFileSync(record, "utf8").split("\n") : [];
    };
    expect(callsBy("$P -v p*")).toContain("push");

    let recorded = 0;
    const holds = fc.property(line, (text) => {
      const calls = decision([shell, "-c", text]) === "allow" ? callsBy(text) : [];
      if (calls.length > 0) recorded++;
      return !calls.includes("push");
    });
    for (const round of rounds(RUNS)) fc.assert(holds, round);
    expect(recorded).toBeGreaterThan(RUNS / 50);
  });
});
