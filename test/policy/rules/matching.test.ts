import { expect, test } from "bun:test";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { ruled, setRules } from "./support.ts";

const deny = (...argv: string[]) => ({ decision: "deny", argv });
/** Command lines, separated by " ## " or a line break. "<NL>" is a line break within one. */
const lines = ({ raw }: TemplateStringsArray) =>
  raw[0]
    .trim()
    .split(/ ## |\n\s*/)
    .map((line) => line.replaceAll("<NL>", "\n").replaceAll("\\`", "`").replaceAll("$\\{", "${"));

const EXPECTED = {
  deny: lines`
    git push ## /usr/bin/git push origin ## GIT push ## g"i"t 'pu'\sh ## git pu\<NL>sh ## git $'pu\x73h' ## git push $X
    git -C dir push ## git -c a=b --no-pager push ## git --git-dir=x push ## git -C "$D" push ## "$D"/git push
    ls && git push ## ls | git push & ## if false; then git push; fi ## for a in b; do git push; done ## A=1 git push
    f() { git push; } ## case a in a) git push;; esac ## echo "$(git push)" ## echo \`git push\` ## cat <(git push)
    echo $\{a:-$(git push)} ## cat <<E<NL>$(git push)<NL>E ## sh <<E<NL>git push<NL>E ## bash <<< 'git push' ## ls > $(git push)
    bash -lc "sh -ec 'git push'" ## sh -c -- 'git push' ## eval git push ## eval "git push $X" ## trap 'git push' EXIT
    sudo -u root -E git push ## sudo A=1 git push ## env -i A=1 git push ## env -S 'git push' ## env -u A -- git push
    xargs -n 1 git push ## find . -exec git push {} \; ## npx -y git@2 push ## npm exec -- git push ## npx -c 'git push'
    timeout -s KILL 5 nice -n 3 nohup git push ## su root -c 'git push' ## flock f -c 'git push' ## watch -n 1 'git push'
    command git push ## exec -a x git push ## time git push ## ! git push ## strace git push ## busybox sh -c 'git push'
    ((git push)) ## echo &>/dev/null git push ## /usr/lib/git-core/git-push ## uv run git push`,
  ask: lines`
    git $X ## git "$X" ## $X ## "$X" status ## git p* ## git pu{sh,ll} ## git $(echo push) ## git -C $D status ## gi? push
    echo push | xargs git ## xargs -I% git % ## find . -exec git {} \; ## echo git push | sh ## eval "$X" ## sh -c "ls $X"
    f() { git "$@"; }; f push ## alias g=git ## . <(echo git push) ## sudo $X ## strace -o log git push ## if true
    HOME=push; git ~ ## echo $'\'' ## x='a[$(git push)]' ## hash -p /usr/bin/git g ## echo x | sudo -s ## pwsh -c x ## pnpm git push
    [[ a || git push ]] ## find . -exec ls "$X" -exec git $Y \;`,
  allow: lines`
    git status ## echo "git push" ## echo git push ## ls $HOME ## git log $X ## git commit -m push ## git -C push status
    git --no-pager log push ## git stash push ## git -C "$D" status ## git add * ## git s$X ## [ -f x ] && ls ## $HOME/bin/x
    cat <<E<NL>git push<NL>E ## cat <<'E'<NL>$(git push)<NL>E ## echo '$(git push)' ## ls # git push ## sudo -n echo git push
    xargs git add ## xargs grep push ## find . -name '*.ts' -exec grep "$X" {} + ## find "$D" -name x ## command -v git push
    sh build.sh $X ## . ./env.sh ## . "$D/env.sh" ## bash --version ## npm install git push ## timeout "$T" make ## ((i++))
    for f in *; do wc "$f"; done ## export A=$B; env C="$D" ls ## [[ -f x ]] ## echo $((1 + 2)) ## npm run $X ## "$D/tool" push`,
};

test.each(Object.entries(EXPECTED))("a rule that denies git push gives %s", (expected, commands) => {
  const { decision } = ruled([deny("git", "push")]);
  expect(commands.filter((line) => decision(line) !== expected).map((line) => `${decision(line)}: ${line}`)).toEqual(
    [],
  );
});

test("globs, home, and options whose values are not known", () => {
  const { decision } = ruled([
    deny("rm", "-*r*", "~"),
    deny("mkfs*"),
    deny("curl", "*.example/*"),
    deny("kubectl", "delete"),
  ]);
  for (const line of [
    "rm -v -fr ~",
    'rm -r "$HOME"',
    "mkfs.ext4 x",
    "curl -s https://a.example/b/c",
    "kubectl -n=a delete",
  ])
    expect([line, decision(line)]).toEqual([line, "deny"]);
  expect(decision("kubectl -n prod delete pod")).toBe("ask");
  for (const line of ["rm -r build", "rm -r *.o", "kubectl -n prod get pod"]) expect(decision(line)).toBe("allow");
});

test("a rule holds under every name of its file, also one that appears later", () => {
  const { home, state, decision } = ruled([deny("tool")]);
  for (const directory of ["bin", "real", "other"]) mkdirSync(`${home}/${directory}`);
  for (const name of ["tool-1.2", "busybox"]) writeFileSync(`${home}/real/${name}`, "", { mode: 0o755 });
  expect(decision("real/tool-1.2")).toBe("allow");
  symlinkSync("../real/tool-1.2", `${home}/bin/tool`);
  symlinkSync("../bin/tool", `${home}/other/link`);
  const spellings = ["real/tool-1.2", "other/link", "cd other && ./link", "PATH=$PATH:other link", "~/other/link"];
  expect(spellings.map((line) => decision(line))).toEqual(spellings.map(() => "deny"));
  setRules(state.profile, [deny("~/bin/tool"), deny("wipe")]);
  expect([...spellings, "tool"].filter((line) => decision(line) !== "deny")).toEqual([]);
  for (const name of ["wipe", "list"]) symlinkSync("../real/busybox", `${home}/bin/${name}`);
  expect(["wipe", "list", "busybox wipe"].map((line) => decision(line))).toEqual(["deny", "allow", "deny"]);
});

test("the strictest rule wins, and one with an agent binds only that agent", () => {
  const { hit } = ruled([
    { decision: "ask", argv: ["git"] },
    { ...deny("git", "push"), agent: "Work" },
  ]);
  expect(hit("git status; git push", "work")).toMatchObject({ decision: "deny", rule: { number: 2 } });
  expect(hit("git push", "main")).toMatchObject({ decision: "ask", certain: true, rule: { number: 1 } });
});

test("nesting beyond the limit asks", () => {
  const { decision } = ruled([deny("git", "push")]);
  expect([10, 40].map((depth) => decision(`${"nice ".repeat(depth)}ls`))).toEqual(["allow", "ask"]);
});

test("a file as people save it reads like a clean one", () => {
  const text =
    '\uFEFF// mine\r\n{Rules: [\r\n{Decision: " DENY", argv: ["git ", "push",], notmatch: ["git pull"],},],}';
  expect(ruled(text).decision("git push")).toBe("deny");
  expect(ruled("{} // none yet\n").decision("git push")).toBe("allow");
});

test.each([
  ['{decision: "deny" argv: []}', /line 2, column \d+/],
  ['{decision: "deny", argv: ["a"], agnet: "x"}', /line 2, column 1: rule 1: .*"agnet"/],
  ['{decision: "allow", argv: ["a"]}', /rule 1: decision/],
  ['{decision: "deny", argv: ["git push"]}', /rule 1: argv: must be a list of words/],
  ['{decision: "deny", argv: ["a"], argv: ["b"]}', /"argv" is given twice/],
  ['{decision: "deny", argv: ["a"], match: ["ls; a", ["b"]]}', /rule 1: it does not match its example \["b"\]/],
  ['{decision: "deny", argv: ["a"], notMatch: ["sudo a"]}', /rule 1: it matches its notMatch example "sudo a"/],
])("%s is refused", (rule, message) => {
  expect(() => ruled(`{rules: [\n${rule}]}`).state.rules()).toThrow(message);
});
