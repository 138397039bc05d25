// biome-ignore-all lint/suspicious/noTemplateCurlyInString: shell text looks like that.
// Command lines that mostly keep to the allowlist, each with a few oddities that one shell or another may act on.
import fc from "fast-check";

const one = fc.constantFrom;
const list = (text: string) => one(...text.split(/\s+## /));
const mostly = (usual, odd, weight = 6) => fc.oneof({ arbitrary: usual, weight }, odd);

const program = mostly(
  list(`ok ## ok ## also ## narrow status ## o'k' ## "ok" ## \\ok ## ./tools/ok ## ~/tools/ok ## ''ok ## true ## : ## pwd
    ## cd tools ## test -n ## printf ## echo ## ok ## CI=1 ok ## NO_COLOR=1 LANG=C also ## env CI=1 ok ## set -e ## set -eu -o pipefail
    ## export CI=1 ## command -v bad ## cd tools && ./ok ## cd other && ./ok ## cd tools; ./also ## [ -n "$x" ] ## [ "$x" = a ] ## cat`),
  list(`bad ## =ok ## =bad ## narrow ## narrow s* ## narrow {status,x} ## narrow status(N) ## tools/o? ## {ok,bad} ## {ok}
    ## OK ## '~'/tools/ok ## ~"/tools/ok" ## ~+/tools/ok ## $'ok' ## $"ok" ## o''''k ## %ok ## V=1 ok ## V+=1 ## 'V'=1
    ## printf -v PATH other ## printf %n PATH ## printf %d 'a[$(bad)]' ## print -v PATH other ## test -v 'a[$(bad)]'
    ## [ -t 'path[$(bad)]' ] ## [ PATH=0 -eq 0 ] ## [ a ] ## hash ok=other/ok ## eval bad ## . tools/bad ## cd other
    ## cd -P other ## cd - ## set -k ## r ## time ## ! ## coproc ## in ## end ## [[ ## ]] ## } ## function ## select
    ## $x ## "$x" ## $(ok) ## CI=$x ok ## PATH=other ok ## CI=1 PATH=other ok ## LANG=../x ok ## export PATH=other ## set -a ## set -- bad
    ## [ $x ] ## [ "$x" -eq 1 ] ## [ -v "$x" ] ## [ ! "$x" "$x" ] ## exit $x ## cd $x ## cd nowhere; ./tools/ok ## cd other || ./ok ## type $x`),
);
const wrapper =
  list(`env ## nice ## nice -n 1 ## timeout 9 ## nohup ## stdbuf -o L ## command ## exec ## builtin ## time
  ## ! ## env -- ## command -- ## exec -- ## time -p ## time -- ## \\time ## 'command' ## '!' ## noglob ## nocorrect ## -
  ## repeat 1 ## command -v ## exec -a bad ## env V=1 ## env -S ## time -f bad ## time -o out ## nice -- ## timeout -s 1 9`);
const argument = mostly(
  list(`a ## bad ## -x ## 'a b' ## "a;bad" ## a\\;bad ## '$(bad)' ## "\\$(bad)" ## '\`bad\`' ## '>out' ## * ## t*/b?d ## ~
    ## {a,b} ## a#b ## é ## "it's" ## '\\' ## "\\\\" ## '' ## "$" ## =bad ## a=b ## '\nbad' ## \\# ## [a] ## ^a ## !
    ## $x ## "$x" ## \${x} ## "\${x:-a}" ## \${#x} ## \${x%.*} ## $? ## "$@" ## $(ok) ## "$(ok "$x")" ## \`also\` ## $((1 + 2)) ## a$x/b ## \\\n a
    ## "(a$|b$)" ## "a$/b$.$,$'" ## "a$\\|b" ## \${y:-~/a} ## "\${y:-\${x}/a}" ## "\${y:-"a b"}" ## "\${y:-<out>}" ## "\${y:-(bad)}"
    ## \${HOME:?a} ## \${x#"a"} ## <<'E.F'\n$(bad)\nE.F\n:
    ## 2>&1 ## >/dev/null ## 2>/dev/null ## >&2 ## <tools/ok ## <<'E'\n$(bad)\nE\n: ## <<E\n$x $(ok) \\$(bad)\nE\n:
    ## "$(cat <<'E'\nit's (a) \`bad\`\nE\n)"`),
  list(`$(bad) ## \`bad\` ## "$(bad)" ## <(bad) ## =(bad) ## *(e:bad:) ## *(+bad) ## tools(e'{bad}') ## @(a|b) ## >out
    ## 2>&1 ## &>out ## <>out ## >!out ## {fd}>out ## <1-9> ## <<<a ## $'\\';bad;\\'' ## $[1] ## \${(e):-'$(bad)'} ## ~[bad]
    ## #;bad ## #'\nbad #' ## #\\\nbad ## \\\nbad ## "\\\n" ## {a;bad} ## {a,b;bad} ## [a;bad] ## a[ ; bad ; ] ## {a,>out}
    ## } ## { ## $ ## $\\\n(bad) ## "$ (bad)" ## "$"(bad) ## !! ## &! ## &| ## {a,'};bad;{'} ## [\\];bad] ## a=(bad)
    ## $x[$x] ## "$x[$x]" ## $#x[$x] ## $~x ## $=x ## \${x:$x} ## \${!x} ## \${x[$x]} ## \${PATH:=other} ## \${x:-$(bad)} ## \${x@P} ## $((x)) ## $x:F:$x:h
    ## $((bad) ) ## $(<out) ## \${ bad; } ## {Z..a}bad{Z..a} ## a} ## 3>/dev/null ## 10>/dev/null ## 2<tools/ok >/dev/stderr ## >&out ## &>/dev/null bad
    ## \${y:-<out>} ## \${y:-(bad)} ## \${y:-*(e:bad:)} ## "\${y:-"$(bad)"}" ## \${y:-<(bad)} ## \${y:-~[bad]} ## \${y:?$(bad)} ## "$\\\n(bad)"
    ## >>out ## >$x ## <<E\n$(bad)\nE\n: ## <<E\n$x[$x] $[x]\nE\n: ## <<E\nE\\\n\nbad\nE\n: ## $(ok <<'E'\nE)\nbad\nE\n) ## $(ok <<E)\nbad\nE\n:
    ## <<-'E'\n\tE\nbad\nE\n: ## <(ok) ## $(ok #)\nbad) ## $(case a in a) bad;; esac)`),
);
const separator = mostly(
  one("; ", " && ", " || ", " | ", "\n", ";", "|", "&&\n"),
  one(" & ", " |& ", ";;", "\r\n", "|\n"),
);
const insertion = one(
  ..."'\"\\#;&|<>(){}[]$`*?~=!^%,- \t\n\r\v\f\u0001\u007f\u0081\u0085\u00a0\u2003\u2028\u3000\ufeff\u200b；＇😀\ud800",
  ...["\\\n", "''", '""', " #", " bad ", ";bad", "\nbad\n", " >out "],
);

const command = fc
  .tuple(mostly(one([]), fc.array(wrapper, { maxLength: 3 }), 1), program, fc.array(argument, { maxLength: 3 }))
  .map((parts) => parts.flat().join(" "));
const bareCommand = fc.tuple(program, argument).map((parts) => parts.join(" "));
const chain = fc
  .tuple(command, fc.array(fc.tuple(separator, command), { maxLength: 2 }))
  .map((parts) => parts.flat(2).join(""));
// The loop's variable holds what would run, were a shell ever to evaluate it.
const shape = mostly(
  list(`( % ) ## { %; } ## if %; then %; else %; fi ## for x in 'a[$(bad)]' 'PATH=0' '*(e:bad:)' -v; do %; done ## ok "$(%)" ## ok $(%)
    ## for x in 'path[$(bad)]' 'bad'; do %; done ## if ! %; then %; fi >/dev/null ## case $x in a) %;; *) %;; esac ## (%) | { %; }`),
  list(`{ % } always { bad ; } ## ((%)) ## if(%) then %; fi ## for PATH in other; do %; done ## for path in other; do %; done ## !(%)
    ## for x in a; { %; } ## f() { %; }; f ## { %; } >out ## ok() { bad; }; % ## for x in *(e:bad:); do %; done ## [[ a ]] && %`),
);
const compound = fc
  .tuple(shape, mostly(bareCommand, chain, 2), mostly(bareCommand, chain, 2))
  .map(([text, ...parts]) => text.replace(/%/g, () => parts.shift() ?? ":"));
const nested = fc
  .tuple(list("dash -c ## bash -c ## zsh -c ## bash -ec ## zsh -fc"), chain)
  .map(([shell, text]) => `${shell} '${text.replaceAll("'", "'\\''")}'`);
const mutation = fc.record({ at: fc.noBias(fc.nat(999)), cut: one(0, 0, 0, 1), text: mostly(insertion, one("")) });

export const shellLine = fc
  .tuple(mostly(fc.oneof(chain, compound), nested), fc.oneof(one([]), fc.array(mutation, { maxLength: 2 })))
  .map(([line, mutations]) =>
    mutations.reduce((old, { at, cut, text }) => {
      const place = at % (old.length + 1);
      return old.slice(0, place) + text + old.slice(place + cut);
    }, line),
  );
