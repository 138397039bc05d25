import { expect, test } from "bun:test";
import { maskSecrets } from "../../src/base/secrets.ts";

test.each([
  "tool --password % -v",
  "tool --db-password=% -v",
  "tool --api-key '%' -v",
  'tool -token "%" -v',
  "tool --token=%; rm x",
  '["tool","--client-secret","%","-v"]',
  "curl -H 'Authorization: Bearer %' host",
  'curl -H "authorization:%" host',
  'sh -c "curl -H \\"X-Api-Key: %\\" host"',
  "Cookie: %\nHost: a",
  "PRIVATE-TOKEN: %",
  "https://me:%@host/a@b",
  "redis://:%@host:6379",
  "https://%@host/repo",
  "https://host/?next=ftp://me:%@other",
  "https://host/a?b=1&access_token=%&c=2",
  "https://host/a?key=%&X-Amz-Signature=%",
  '{"user":"me","password":"%","n":1}',
  '{\\"apiKey\\": \\"%\\"}',
  "db:\n  password: %\n  port: 1",
  "aws_secret_access_key = %",
  "Server=a;Pwd=%;Port=1",
  "openssl rsa -passin %",
  "-----BEGIN OPENSSH PRIVATE KEY-----%-----END OPENSSH PRIVATE KEY-----",
])("%s", (form) => {
  const masked = form.replaceAll("%", "***");
  expect(maskSecrets(form.replaceAll("%", "hu5h-hush"))).toBe(masked);
  expect(maskSecrets(masked)).toBe(masked);
});

test.each([
  ["https://me:p@ss@host/", "https://me:***@host/"],
  ["postgres://me:a/b#c@host/db", "postgres://me:***@host/db"],
  ['{"secret":"a \\" b","n":1}', '{"secret":"***","n":1}'],
  ["--password 'cut off", "--password '***"],
])("%s is masked whole", (text, masked) => expect(maskSecrets(text)).toBe(masked));

test.each(["ghp_", "github_pat_", "glpat-", "sk-ant-", "sk_live_", "xoxb-", "npm_", "AIza", "eyJhbGci.", "hf_"])(
  "a token that starts with %s",
  (start) => expect(maskSecrets(`use ${start}${"a1B2".repeat(9)} now`)).toBe("use *** now"),
);

test.each([
  "docker login --password-stdin --token-file f",
  "psql --no-password db",
  "tool --token --verbose",
  "ssh://git@host/repo http://host:8080/@me https://host/a@b",
  "gateway token mismatch",
  "cannot read the token: no such file",
  "socket.token: (replaced)",
  "sort --key=2 --max-tokens 5 task-list-of-the-whole-week",
])("%s stays", (text) => expect(maskSecrets(text)).toBe(text));
