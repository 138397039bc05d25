import { closeSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../policy/refusal.ts";
import type { Approval, ScriptOperand } from "../policy/request.ts";
import type { Located, ResolvedCommand } from "../policy/resolved.ts";
import { interpretedScriptOf, type Step, shellScriptOf } from "../shell/command.ts";
import { programOf } from "../shell/programs.ts";
import { programName, type Word } from "../shell/word.ts";
import { canAlter, hasAlterableLink, scriptWordsOf } from "./binding.ts";
import { locateFile } from "./resolve.ts";

/** ELF, and Mach-O for one CPU or several. */
const BINARY_MAGIC = /^(7f454c46|c[ef]faedfe|cafebab[ef])$/;

const CHAINING = /[;&|<>]/;

export function unbindable(why: string): Refusal {
  const advice =
    "Nobody was asked, so this is no denial. Try one program at a time, without redirection or inline code.";
  return new Refusal("unbindable", `It cannot be tied to fixed files: ${why}. ${advice}`, { tellCaller: true });
}

function isAlterable({ path, realPath }: Located): boolean {
  return [realPath, dirname(realPath), dirname(path)].some(canAlter) || hasAlterableLink(path);
}

function isBinary(path: string): boolean {
  const magic = Buffer.alloc(4);
  const fd = openSync(path, "r");
  try {
    readSync(fd, magic);
  } finally {
    closeSync(fd);
  }
  return BINARY_MAGIC.test(magic.toString("hex"));
}

function checkReadable(step: Step): void {
  const name = programName(step.program.value);
  const { shellCall } = step;
  const onlyPrints = step.args.length === 1 && /^--(version|help)$/.test(step.args[0]?.value ?? "");
  if (shellCall && !onlyPrints && (shellCall.text || !shellCall.plain))
    throw unbindable(`${name} is started in a mode that we cannot read`);
  if (name === "env" && step.args.some(({ value }) => /^-(\w*[CSP]|-chdir|-split)/.test(value))) {
    throw unbindable("env changes where the program is found");
  }
}

/** Whether a shell's text is one interpreter with its script. No plan can name that file, so the Preparer remembers it. */
export function runsScriptInText({ payload, steps: [step, another], unreadable, files }: ResolvedCommand): boolean {
  if (payload === undefined || !step || another || unreadable || step.program.value.includes("/")) return false;
  const script = shellScriptOf(step)[0] ?? interpretedScriptOf(step);
  return !!script && files.has(script) && files.has(step.program);
}

/** A plan can name one file, by its place in the argv. So nothing else inside a shell's text may need one. */
function checkShellText(command: ResolvedCommand, payload: string): void {
  if (CHAINING.test(payload)) {
    if (command.unreadable) throw unbindable(command.unreadable);
    if (command.steps.length < 2) throw unbindable("an argument holds one of ; & | < >");
  }
  for (const step of command.steps) {
    if (step.kind === "builtin") continue;
    checkReadable(step);
    const name = step.program.value;
    const file = command.files.get(step.program);
    if (
      (step.shellCall || programOf(name).interpreter?.script || name === "." || name === "source") &&
      !runsScriptInText(command)
    )
      throw unbindable(`${name} runs a script`);
    if (!file && command.steps.length > 1 && !command.unreadable) throw unbindable(`${name} was not found`);
    if (command.steps.length === 1 && !name.includes("/") && locateFile(step.program, command)) {
      throw unbindable(`${name} is also a file in the working directory`);
    }
    if (name.includes("/") && (!file || isAlterable(file) || !isBinary(file.realPath))) {
      throw unbindable(`${name} is a script, or can be changed`);
    }
  }
}

/** The word whose file a delayed approval must be tied to, if any. Refuses a command for which one file is not enough. */
export function operandWordOf(command: ResolvedCommand): Word | undefined {
  const programs = [...command.wrappers, ...command.steps.map((step) => step.program)];
  const multiplexer = programs.find(({ value }) => programOf(value).multiCall === "applet");
  if (multiplexer) throw unbindable(`${multiplexer.value} is many programs in one file`);
  if (command.payload !== undefined) return void checkShellText(command, command.payload);
  const [step] = command.steps;
  if (!step) return undefined;
  checkReadable(step);
  const name = step.program.value;
  const [script, another] = scriptWordsOf(step, command);
  if (
    programOf(name).interpreter?.script &&
    (!script ||
      another ||
      step.args
        .slice(0, step.args.indexOf(script))
        .some(({ value }) => programOf(name).interpreter?.loads?.test(value)))
  ) {
    throw unbindable(`${programName(name)} is not given exactly one script file`);
  }
  if (script) return script;
  const file = command.files.get(step.program);
  if (!file) throw new Refusal("program-missing", `${name} was not found`);
  return name.includes("/") && isAlterable(file) ? step.program : undefined;
}

/** Upstream prepares no chain, and no script in a shell's text. We do, but only for a person to approve. */
export function checkApprover(command: ResolvedCommand, { kind }: Approval): void {
  if (kind !== "ask-fallback" && kind !== "auto-review") return;
  const what = CHAINING.test(command.payload ?? "") ? "a chain or a pipeline" : runsScriptInText(command) && "a script";
  if (what) throw new Refusal("unbindable", `Only a person can approve ${what}.`, { tellCaller: true });
}

export async function readOperand(command: ResolvedCommand, argvIndex: number): Promise<ScriptOperand | undefined> {
  const word = command.words[argvIndex];
  const path = word && locateFile(word, command)?.realPath;
  if (!path) return undefined;
  const hasher = new Bun.CryptoHasher("sha256");
  try {
    for await (const chunk of Bun.file(path).stream()) hasher.update(chunk);
  } catch {
    return undefined;
  }
  return { argvIndex, path, sha256: hasher.digest("hex") };
}
