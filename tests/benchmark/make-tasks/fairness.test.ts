import { describe, expect, it } from "vitest";
import { textFile } from "../../../benchmark/load/git-tree.js";
import { readCommit } from "../../../benchmark/make-tasks/fairness/commit-text.js";
import { fairRequest, findNeeds, whyNeverFair } from "../../../benchmark/make-tasks/fairness/fair-request.js";
import { authorsRequest } from "../../../benchmark/make-tasks/fairness/own-words.js";

type Files = Record<string, string>;

/** The request for a commit, or the reason for which it is dropped. */
function requestFor(parent: Files, changed: Files, message = "Improve the parser"): string {
  const entries = (files: Files) => Object.entries(files).map(([path, text]) => textFile(path, text));
  const commit = readCommit(entries(parent), entries(changed), (path) => /test/i.test(path));
  const needs = findNeeds(commit);
  const words = whyNeverFair(needs) ?? authorsRequest(message, commit, needs);
  const request = typeof words === "string" ? fairRequest(words, commit, needs) : words;
  return typeof request === "string" ? request : `${request.reason}: ${request.detail}`;
}

const detailsOf = (...given: Parameters<typeof requestFor>): string[] =>
  requestFor(...given)
    .split("\n")
    .slice(4);

describe("a fair request", () => {
  it("lists the new definitions that the tests use, and no word of a comment, a string or a test's own", () => {
    const source = `def old():
    """This function returns a class instance."""  # def mentioned
    return "def quoted"

def fresh(
    text,  # any text
    limit=3,
):
    """Cuts the text."""

def helper(): pass
`;
    const tests = "def helper(): pass\nreturns = instance(mentioned, quoted)\nassert fresh('a') == old(helper())\n";
    expect(detailsOf({ "a.py": "def old(): pass\n" }, { "a.py": source, "test_a.py": tests })).toEqual([
      "- `def fresh(text, limit=3)`, in `a.py`.",
      "  > Cuts the text.",
    ]);
  });

  it.each([
    ["a.ts", "export const cut = (text: string): string => text;", "export const cut = (text: string): string"],
    ["a.js", "const quote = /'/;\nexports.cut = function (text) { return 'a'; };", "exports.cut = function (text)"],
    ["a.go", "func (p *Parser) cut(text string) error {\n}", "func (p *Parser) cut(text string) error"],
    ["a.rs", "pub fn cut<'a>(text: &'a str) -> &'a str {\n}", "pub fn cut<'a>(text: &'a str) -> &'a str"],
    ["A.java", "class A {\n  public static int cut(String text) {\n  }\n}", "public static int cut(String text)"],
  ])("gives the signature in %s", (path, source, signature) => {
    expect(requestFor({}, { [path]: source, [`test_${path}`]: "p.cut(x)" })).toContain(`- \`${signature}\`, in`);
  });

  it("names a new parameter or option, even if another file has the word", () => {
    const parent = {
      "a.py": "def parse(text):\n    pass\n",
      "a.js": "function load(options) {}\n",
      "b.js": "let lax;",
    };
    const changed = {
      "a.py": "def parse(text, strict=False):\n    pass\n",
      "a.js": "function load(options) {\n  if (options.lax) return;\n}\n",
      "test_a.py": "parse('a', strict=True)",
      "a.test.js": "load({ lax: true, unread: 1 })",
    };
    expect(detailsOf(parent, changed)).toEqual([
      "- `def parse(text, strict=False)`, in `a.py`, now takes `strict`.",
      "- Options or fields: `lax`.",
    ]);
  });

  it("gives a message and its error's type, unless the request or the parent has them", () => {
    const changed = {
      "a.py": `raise KeyError(\n  f"The key {key} is not "\n  "allowed (here)."\n)\nlog("never tested at all")`,
      "test_a.py": String.raw`with raises(KeyError, match=r"not allowed \(here"): run()`,
    };
    expect(detailsOf({ "a.py": "pass" }, changed)).toEqual([
      "- Errors or warnings: `KeyError`.",
      "- The exact text `The key {key} is not allowed (here).`.",
    ]);
    expect(detailsOf({ "a.py": "pass" }, changed, "Say 'not allowed (here)' in a KeyError")).toEqual([]);
    expect(detailsOf({ "a.py": "pass", "b.py": "x = 'not allowed (here)'" }, changed, "Raise KeyError")).toEqual([]);
  });

  it("gives the whole of a template that holds another", () => {
    const template = ["Cannot add $", "{name && `to $", "{name}`} due to a clash"].join("");
    const changed = { "a.js": `fail(\`${template}\`);`, "a.test.js": "throws(add, /due to a clash/)" };
    expect(detailsOf({}, changed)).toEqual([`- The exact text \`\` ${template} \`\`.`]);
  });

  it("says where a visible test expects the opposite", () => {
    const parent = { "test_a.py": "assert size(1) == '1 B'\nassert size(2) == '2 B'\n" };
    const changed = { "test_a.py": `assert size(1) == '1B'\nassert size(2) == "2 B"\n` };
    expect(detailsOf(parent, changed)).toEqual([
      "- In `test_a.py`, `assert size(1) == '1 B'` becomes `assert size(1) == '1B'`.",
    ]);
  });

  it("says which name leaves both the source and a test's list", () => {
    const parent = { "a.py": "import os, re", "test_a.py": 'ALLOWED = {\n  "os",\n  "re",\n  "sys",\n}' };
    const changed = { "a.py": "import os", "test_a.py": 'ALLOWED = {\n  "os",\n}' };
    expect(detailsOf(parent, changed)).toEqual(['- In `test_a.py`, `"re",` is removed.']);
  });

  it("takes nothing from a minified copy of the source", () => {
    const minified = `function cut(a){${"a++;".repeat(50_000)}}`;
    expect(detailsOf({}, { "a.min.js": minified, "a.test.js": "cut(1)" })).toEqual([]);
  });

  it("has the commit's changelog entry, without its headings and links", () => {
    const changed = { "CHANGES.md": "## 2.0\n\n- {func}`parse` accepts tabs. {pr}`12`\n\n- Old news.\n" };
    expect(requestFor({ "CHANGES.md": "- Old news.\n" }, changed)).toMatch(/say:\n\n- `parse` accepts tabs\.$/);
  });

  it.each([
    ["private parts", { "a.py": "def _split(): pass", "test_a.py": "patch('a._split')" }, undefined],
    [
      "a long text",
      { "a.py": `HELP = "${"word ".repeat(90)}the usage line"`, "test_a.py": "x = 'the usage line'" },
      undefined,
    ],
    ["no change of behaviour", { "a.py": "pass" }, "refactor: tidy the parser"],
    ["gives the fix away", { "a.js": "  return text.trim().split(',');" }, 'Use text.trim().split(",") to parse'],
  ])("is impossible for a commit with: %s", (cause, changed, message) => {
    expect(requestFor({}, changed, message)).toMatch(new RegExp(`^unfair: .*${cause}`));
  });
});
