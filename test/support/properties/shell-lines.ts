// biome-ignore-all lint/suspicious/noTemplateCurlyInString: shell text looks like that.
// Command lines that mostly keep to the allowlist, each with a few oddities that one shell or another may act on.
import fc from "fast-check";

const one = fc.constantFrom;
const list = (text: string) => one(...text.split(/\s+## /));
const mostly = (usual, odd, weight = 6) => fc.oneof({ arbitrary: usual, weight }, odd);

const program = mostly(
  list(`ok ## ok ## also ## narrow status ## o'k' ## "ok" ## \\ok ## ./tools/ok ## ~/tools/ok ## ''ok ## true ## : ## pwd
    ## cd tools ## test -n ## printf ## echo ## ok`),
  list(`bad ## =ok ## =bad ## narrow ## narrow s* ## narrow {status,x} ## narrow status(N) ## tools/o? ## {ok,bad} ## {ok}
    ## OK ## '~'/tools/ok ## ~"/tools/ok" ## ~+/tools/ok ## $'ok' ## $"ok" ## o''''k ## %ok ## V=1 ok ## V+=1 ## 'V'=1
    ## printf -v PATH other ## printf %n PATH ## printf %d 'a[$(bad)]' ## print -v PATH other ## test -v 'a[$(bad)]'
    ## [ -t 'path[$(bad)]' ] ## [ PATH=0 -eq 0 ] ## [ a ] ## hash ok=other/ok ## eval bad ## . tools/bad ## cd other
    ## cd -P other ## cd - ## set -k ## r ## time ## ! ## coproc ## in ## end ## [[ ## ]] ## } ## function ## select`),
);
const wrapper =
  list(`env ## nice ## nice -n 1 ## timeout 9 ## nohup ## stdbuf -o L ## command ## exec ## builtin ## time
  ## ! ## env -- ## command -- ## exec -- ## time -p ## time -- ## \\time ## 'command' ## '!' ## noglob ## nocorrect ## -
  ## repeat 1 ## command -v ## exec -a bad ## env V=1 ## env -S ## time -f bad ## time -o out ## nice -- ## timeout -s 1 9`);
const argument = mostly(
  list(`a ## bad ## -x ## 'a b' ## "a;bad" ## a\\;bad ## '$(bad)' ## "\\$(bad)" ## '\`bad\`' ## '>out' ## * ## t*/b?d ## ~
    ## {a,b} ## a#b ## é ## "it's" ## '\\' ## "\\\\" ## '' ## "$" ## =bad ## a=b ## '\nbad' ## \\# ## [a] ## ^a ## !`),
  list(`$(bad) ## \`bad\` ## "$(bad)" ## <(bad) ## =(bad) ## *(e:bad:) ## *(+bad) ## tools(e'{bad}') ## @(a|b) ## >out
    ## 2>&1 ## &>out ## <>out ## >!out ## {fd}>out ## <1-9> ## <<<a ## $'\\';bad;\\'' ## $[1] ## \${(e):-'$(bad)'} ## ~[bad]
    ## #;bad ## #'\nbad #' ## #\\\nbad ## \\\nbad ## "\\\n" ## {a;bad} ## {a,b;bad} ## [a;bad] ## a[ ; bad ; ] ## {a,>out}
    ## } ## { ## $ ## $\\\n(bad) ## "$ (bad)" ## "$"(bad) ## !! ## &! ## &| ## {a,'};bad;{'} ## [\\];bad] ## a=(bad)`),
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
const chain = fc
  .tuple(command, fc.array(fc.tuple(separator, command), { maxLength: 2 }))
  .map((parts) => parts.flat(2).join(""));
const nested = fc
  .tuple(list("dash -c ## bash -c ## zsh -c ## bash -ec ## zsh -fc"), chain)
  .map(([shell, text]) => `${shell} '${text.replaceAll("'", "'\\''")}'`);
const mutation = fc.record({ at: fc.noBias(fc.nat(999)), cut: one(0, 0, 0, 1), text: mostly(insertion, one("")) });

export const shellLine = fc
  .tuple(mostly(chain, nested), fc.array(mutation, { maxLength: 2 }))
  .map(([line, mutations]) =>
    mutations.reduce((old, { at, cut, text }) => {
      const place = at % (old.length + 1);
      return old.slice(0, place) + text + old.slice(place + cut);
    }, line),
  );
