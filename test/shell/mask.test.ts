import { expect, test } from "bun:test";
import { commandText } from "../../src/shell/command.ts";
import { maskShellText, maskWords } from "../../src/shell/mask.ts";

test.each([
  ["K=hush tool a", "K=*** tool a"],
  ["k='hush hush' j=hush\\ hush tool", "k=*** j=*** tool"],
  ['true && env -i k="hush; hush" tool', "true && env -i k=*** tool"],
  ["export k=hush; tool", "export k=***; tool"],
  ["K=hush$(rm -r x) tool", "K=***$(rm -r x) tool"],
  ["echo $(k=hush tool) `k=hush tool`", "echo $(k=*** tool) `k=*** tool`"],
  ["sh -c \"k='hush hush' tool\"", 'sh -c "k=*** tool"'],
  ["if true; then k=(hush hush); fi", "if true; then k=***; fi"],
  ["cat <<E\nKEY=hush\nE", "cat <<E\nKEY=***\nE"],
  ["k='hush hush", "k=***"],
  ["dd if=/dev/zero of=disk --size=3", "dd if=/dev/zero of=disk --size=3"],
])("shell text %j", (text, masked) => {
  expect(maskShellText(text)).toBe(masked);
  expect(maskWords(["sh", "-c", text])[2]).toBe(masked);
  expect(maskShellText(commandText(["sh", "-c", text]))).not.toContain("hush");
});

test.each([
  [["/usr/bin/env", "k=hush hush", "tool"], "/usr/bin/env k=*** tool"],
  [["env", "-S", "k=hush tool"], "env -S k=*** tool"],
  [["env", "-Sk=hush tool"], "env -Sk=*** tool"],
  [["docker", "run", "-e", "k=hush", "--env=k=hush hush", "image"], "docker run -e k=*** --env=k=*** image"],
  [["make", "TOKEN=hush", "all"], "make TOKEN=*** all"],
])("argv %j", (argv, masked) => expect(maskWords(argv).join(" ")).toBe(masked));
