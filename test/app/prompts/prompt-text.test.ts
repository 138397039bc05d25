import { expect, mock, test } from "bun:test";
import { DialogPrompter } from "../../../src/app/prompts/dialog-prompter.ts";
import { timeLeft } from "../../../src/desktop/time-left.ts";

/** A stand-in for the window, which notes what it is given and denies. */
async function dialogFor(fields, countsDown = false) {
  const ask = mock(async ({ buttons }) => buttons.length - 1);
  const prompt = { command: "ls", programs: [], variables: [], choices: ["deny"], ...fields };
  await new DialogPrompter({ ask, countsDown }).ask(prompt, Date.now() + 90_000, new AbortController().signal);
  const [[shown]] = ask.mock.calls;
  return { ...shown, lines: shown.body.split("\n") };
}

test("a here-document keeps its lines, none of which can pose as a fact, and the reasons are escaped", async () => {
  const command = "cat > a <<EOF\nAgent      other\n\n\tb\u200b\nEOF\n";
  const { heading, lines } = await dialogFor({ command, why: ["writes a\nb", "cat is not listed"], openEnded: true });
  expect(heading).toBe("Allow this command?");
  expect(lines).toEqual([
    "Command    │ cat > a <<EOF",
    "           │ Agent      other",
    "           │ ",
    "           │ \\tb\\u{200b}",
    "           │ EOF",
    "Why        writes a\\nb; cat is not listed",
    "Note       Part of what this does is known only when it runs.",
    expect.stringMatching(/^Time left {2}1 min.*, until \d\d:\d\d:\d\d$/),
  ]);
});

test("empty lines cannot push the rest of a command or the other facts out of sight unannounced", async () => {
  const { heading, lines } = await dialogFor({ command: `ls${"\n".repeat(40)}rm a`, agentId: "main" }, true);
  expect(heading).toContain("Read it to its end");
  expect([lines[0], lines[1], lines.at(-1)]).toEqual(["Agent      main", "Command    │ ls", "           │ rm a"]);
});

test("the time left is rounded up, and is never negative", () => {
  expect([-5000, 3_600_000].map((ms) => timeLeft(Date.now() + ms))).toEqual(["0 s", "60 min"]);
});
