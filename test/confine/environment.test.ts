import { expect, test } from "bun:test";
import { withoutCredentials } from "../../src/confine/environment.ts";

const named = (names: string) => Object.fromEntries(names.split(/\s+/).map((name) => [name, "x"]));

test("a credential is dropped by its name", () => {
  const env =
    named(`GITHUB_TOKEN GH_TOKEN_2 AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID OPENAI_API_KEY STRIPE_KEY PGPASSWORD
    MYSQL_PWD DB_PASS SECRET_KEY_BASE npm_config__authToken GITHUB_PAT SENTRY_DSN SLACK_WEBHOOK_URL api_key APIKEY
    SSH_AUTH_SOCK GPG_AGENT_INFO OP_SESSION_me BW_SESSION GOOGLE_APPLICATION_CREDENTIALS`);
  expect(withoutCredentials(env, [])).toEqual({});
  expect(withoutCredentials(env, ["GITHUB_TOKEN"])).toEqual({ GITHUB_TOKEN: "x" });
});

test("a credential is dropped by its value", () => {
  expect(withoutCredentials({ DATABASE_URL: "postgres://db/app" }, [])).toEqual({ DATABASE_URL: "postgres://db/app" });
  const env = { DATABASE_URL: "postgres://me:madeup@db/app", A: `ghp_${"a".repeat(36)}`, OPTS: "-Ddb.password=madeup" };
  expect(withoutCredentials(env, [])).toEqual({});
});

test("ordinary variables stay", () => {
  const env = {
    ...named(`PWD OLDPWD KEYBOARD_LAYOUT GIT_AUTHOR_NAME TOKENIZERS_PARALLELISM MAX_TOKENS MONKEY PATH XDG_SESSION_ID
      TERM_SESSION_ID ITERM_SESSION_ID XDG_SESSION_TYPE KEYTIMEOUT PASSENGER_ENV GIT_CONFIG_KEY_0 GIT_CONFIG_COUNT`),
    HTTPS_PROXY: "http://127.0.0.1:3128",
    REMOTE: "ssh://git@host/app",
  };
  expect(withoutCredentials(env, [])).toEqual(env);
});

test("git is not left counting a setting that was dropped", () => {
  const env = {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "http.extraHeader",
    GIT_CONFIG_VALUE_0: "Authorization: Basic eDp5",
  };
  expect(withoutCredentials(env, [])).toEqual({ GIT_CONFIG_KEY_0: "http.extraHeader" });
});
