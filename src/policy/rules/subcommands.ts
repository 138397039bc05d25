// The other names that well-known programs have for a subcommand.
import { programName } from "../../shell/word.ts";

/** Commas join the names of one subcommand, and semicolons part the subcommands. */
// biome-ignore format: one row a line
const ROWS: readonly [programs: string, subcommands: string][] = [
  ["npm", `install, i, add, in, ins, inst, insta, instal, isnt, isnta, isntal, isntall; uninstall, remove, rm, r, un, unlink;
    ci, clean-install, ic, install-clean; update, up, upgrade, udpate; run, run-script, rum, urn; test, t, tst; exec, x;
    init, create, innit; link, ln; rebuild, rb; config, c; owner, author; dist-tag, dist-tags; publish, pub`],
  ["pnpm", "install, i; remove, rm, uninstall, un; update, up, upgrade; run, run-script; test, t, tst; link, ln"],
  ["bun", "install, i; add, a; remove, rm"],
  ["docker podman", `rm, container rm, container remove; rmi, image rm, image remove; run, container run; exec, container exec;
    create, container create; start, container start; stop, container stop; restart, container restart; kill, container kill;
    cp, container cp; commit, container commit; push, image push; pull, image pull; tag, image tag;
    build, image build, builder build, buildx build; volume rm, volume remove; network rm, network remove`],
  ["brew", "uninstall, remove, rm; install, instal; update, up"],
  ["cargo", "run, r; build, b; test, t; remove, rm"],
  ["helm", "uninstall, delete, del, un"],
  ["git", "add, stage; remote remove, remote rm"],
  ["conda mamba", "remove, uninstall; update, upgrade"],
];

const SUBCOMMANDS = new Map(
  ROWS.flatMap(([programs, subcommands]) => programs.split(" ").map((program) => [program, subcommands] as const)),
);

/** A rule's words under each other name of the subcommand that they start with. */
export function synonymsOf([program = "", ...args]: readonly string[]): string[][] {
  return (SUBCOMMANDS.get(programName(program))?.split(";") ?? []).flatMap((subcommand) => {
    const names = subcommand.split(",").map((name) => name.trim().split(" "));
    const used = names.find((words) => words.every((word, at) => word === args[at]));
    return used
      ? names.filter((name) => name !== used).map((name) => [program, ...name, ...args.slice(used.length)])
      : [];
  });
}
