import { expect, test } from "bun:test";
import { commandText } from "../../src/shell/command.ts";
import { maskedText, maskShellText, maskWords } from "../../src/shell/mask.ts";
import { shellQuote } from "../../src/shell/word.ts";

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

/** A command as an argv for a shell, nested in another, and as the quoted text that a prompt's answer records. */
function formsOf(line: string): string[] {
  const argv = ["sh", "-c", line];
  const nested = ["ssh", "host", argv.map(shellQuote).join(" ")];
  return [maskShellText(line), maskedText(argv), maskedText(nested), maskShellText(nested.map(shellQuote).join(" "))];
}

test.each([
  "curl -H 'Authorization: Bearer hush' host",
  'curl --header="X-Api-Key: hush hush" host',
  "curl -HAuthorization:hush host",
  "curl -u me:hush host",
  "curl -sSume:hush host",
  "curl --user='me:hush; hush' host",
  "curl -u hush: host",
  "curl --data-urlencode 'password=hush hush' host",
  "curl 'https://me:hush@host/a?token=hush&b=1'",
  `curl -d '{"a": 1, "password": "hush hush"}' host`,
  "curl -d user=me\\&password=hush host",
  "tool --password 'hush&hush hush'",
  "tool --password -hush",
  "tool --token=hush\\;hush",
  'tool --api-key "hush$(date)"',
  "echo $(tool --secret hush)",
  "sudo mysql -u root -phush db",
  "docker login -u me -p hush",
  "sshpass -p hush ssh host",
  "redis-cli -a hush ping",
  "aws configure set aws_secret_access_key hush",
  "npm config set //host/:_authToken=hush",
  "git -c http.extraHeader='Authorization: Basic hush' fetch",
  "openssl rsa -passin pass:hush",
  `cat <<'E'\n{"token": "hush"}\npassword: hush\ncurl -u me:hush host\nE\ntrue`,
  `cat <<< '{"secret":"hush"}'`,
  "for url in https://me:hush@host; do :; done",
  `echo ghp_${"hush".repeat(9)}`,
  "true # mysql -phush\ntrue",
])("%j loses its secret and keeps its programs", (line) => {
  for (const masked of formsOf(`${line}; rm x`)) {
    expect(masked).not.toContain("hush");
    expect(masked).toContain(line.split(" ")[0]);
    expect(masked).toContain("; rm x");
  }
  expect(maskShellText(`${line}; echo 'unclosed`)).not.toContain("hush");
});

test.each([
  "mkdir -p x && ssh -p 22 host",
  "mysql -p db; cp -pr a b",
  "docker run -u 1000:1000 -p 80:80 image",
  "git push -u origin a:b",
  "echo a | docker login --password-stdin",
  "grep -r password src",
  "git commit -m 'Refresh the token when it ends'",
])("%j stays", (line) => expect(maskShellText(line)).toBe(line));

test("what follows a password is its own program's", () => {
  expect(maskedText("sshpass -p hush ssh -p 22 host".split(" "))).toBe("sshpass -p *** ssh -p 22 host");
  expect(maskShellText('tool --token "$(pass show a)"')).toBe("tool --token ***$(pass show a)");
});

test("a secret that the limit cuts in two is masked", () => {
  expect(maskedText(["curl", "https://me:hush-hush@host"], 22)).toBe("curl https://me:***@ho... (truncated)");
});
