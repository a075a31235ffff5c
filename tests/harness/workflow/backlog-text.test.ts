import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { addRequest, cutFinished, tick } from "../../../harness/workflow/backlog/edit.js";
import { decodeExactly, encodeLike } from "../../../harness/workflow/backlog/encoding.js";
import { itemOf } from "../../../harness/workflow/backlog/items.js";
import { openItems, parseBacklog, passedOver } from "../../../harness/workflow/backlog/parse.js";
import { addDecision, skillsListed, verifyCommandOf } from "../../../harness/workflow/backlog/planning.js";
import { questionIn } from "../../../harness/workflow/backlog/question.js";

const open = (text: string) => openItems(parseBacklog(text));
const titles = (text: string) => open(text).map(({ title }) => title);
const firstItem = (text: string) => itemOf(parseBacklog(text), open(text)[0], null, []);
const RUNS = { seed: 7, numRuns: 100 };

describe("a backlog as people type it", () => {
  it.each([
    ...["# High", "###### high", "##High", "## High ##", "## 🔥 High Priority", "## :fire: HIGH", "## 1. High (3)"],
    ...["## Priority: High", "## High - this week", "## P1 High", "High\n====", "High priority\n---", "**High**"],
    ...["🔴 __High:__", "High:", "- High", "## **High-priority items**", "## High <!-- first -->", "\uFEFF## High"],
  ])("knows the heading %j", (heading) => {
    expect(titles(`${heading}\n- [ ] a\n\n## Icebox\n- [ ] b\n`)).toEqual(["a"]);
  });

  it.each(["- [ ] a", "* [] a", "+ [  ] a", "1. [ ] a", "2) [ ] a", "-[ ]a", "[ ] a", "\t- [ ] a", "- [~] a"])(
    "takes and ticks %j",
    (line) => {
      const text = `## High\r\n${line}`;
      expect(titles(text)).toEqual(["a"]);
      expect(tick(text, open(text)[0].id)).toBe(text.replace(/\[.*\]/, "[x]"));
    },
  );

  it.each(["- [x] a", "- [X] a", "- [ x ] a", "- [✔️] a", "- [-] a", "- [ ] ~~a~~", "- [ ]", "- [x](a.md)"])(
    "does not take %j",
    (line) => expect(titles(`## High\n${line}\n`)).toEqual([]),
  );

  it("takes High before Medium, with their sub-headings, and nothing beneath the Icebox", () => {
    const text =
      "## Medium\n- [ ] m\n### High scores\n- [ ] n\n## High\n**Auth**\n- [ ] h\n## Ice box\n### High\n- [ ] i";
    expect(titles(text)).toEqual(["h", "m", "n"]);
    expect(passedOver(parseBacklog(text))).toEqual(['Line 10, "i", is under "High", which is nested in the Icebox.']);
  });

  it("ignores code and comments", () => {
    const text =
      "## High\n```\n- [ ] a\n## Icebox\n```\n<!--\n- [ ] b\n-->\n<!-- - [ ] c -->\n- [ ] d `<!--` <!-- e -->\n";
    expect(titles(text)).toEqual(["d `<!--`"]);
  });

  it("makes one item of what is nested, and its checkboxes the criteria", () => {
    const text = "## High\n- Group\n  - [ ] a\n    more\n\n    - [ ] b\n    - [x] c\n  - [ ] d\nruns on\n\nProse.\n";
    expect(titles(text)).toEqual(["a", "d"]);
    expect(firstItem(text)).toMatchObject({ objective: "a\nmore\n\n- [ ] b\n- [x] c", criteria: [{ text: "b" }] });
    const ticked = tick(text, open(text)[0].id);
    expect(ticked).toBe(text.replace("[ ] a", "[x] a").replace("[ ] b", "[x] b"));
    expect(firstItem(ticked).objective).toBe("d\nruns on");
  });

  it("mentions what looks like work and is not taken", () => {
    expect(passedOver(parseBacklog("- [ ] a\n## Hihg\n- [ ] b\n## High\n- c\n### Low\n- [ ] d\n```\n- [ ] e"))).toEqual(
      [
        "Line 8 opens a block of code that is never closed.",
        'Line 1, "a", is under no heading, not High or Medium.',
        'Line 3, "b", is under "Hihg", not High or Medium.',
        'Line 7, "d", is under "Low", not High or Medium.',
        'Line 5, "- c", does not start with a checkbox.',
      ],
    );
  });

  it("notices a checkbox in a heading, a table or another sign", () => {
    expect(parseBacklog("## High\n### [ ] a\n\n| [ ] | b |\n\n☐ c\n\nUse `[ ]` or a[ ].").unboxed).toEqual([1, 3, 5]);
  });

  it("keeps an item's id when it moves", () => {
    expect(open("## High\n- [ ] new\n## Medium\n1. []  a")[1].id).toBe(open("## High\n- [ ] a")[0].id);
  });
});

const line = fc.constantFrom(
  ...["# Backlog", "## High", "### High", "**Medium**", "## Medium", "## Icebox", "### Auth", "## Done", "Low\n---"],
  ...[
    "- [ ] a",
    "- [ ] a",
    "* [] é $&",
    "1. [x] c",
    "- [X] d",
    "- [x] a",
    "  - [ ] e",
    "  - [x] f",
    "  text",
    "- note",
  ],
  ...["", "", "Prose.", "```\n- [ ] g\n```", "<!--\n- [ ] h\n-->", "- [ ] i <!-- j -->"],
);
const backlogs = fc
  .tuple(fc.constantFrom("", "\uFEFF"), fc.array(line, { maxLength: 25, size: "max" }), fc.constantFrom("\n", "\r\n"))
  .map(([bom, lines, eol]) => bom + lines.join("\n").replaceAll("\n", eol));
const rows = (text: string) => text.replace("\uFEFF", "").split(/\r?\n/).filter(Boolean);

describe("editing a backlog", () => {
  it("ticks one item at a time, once, and changes nothing but marks", () => {
    const unmarked = (text: string) => text.replace(/\[[ x]?\]/g, "[]");
    fc.assert(
      fc.property(backlogs, (text) => {
        const ids = open(text).map(({ id }) => id);
        let edited = text;
        for (const [at, id] of ids.entries()) {
          edited = tick(edited, id);
          expect(open(edited).map((entry) => entry.id)).toEqual(ids.slice(at + 1));
          expect(tick(edited, id)).toBe(edited);
        }
        expect(unmarked(edited)).toBe(unmarked(text));
      }),
      RUNS,
    );
  });

  it("adds any prompt as the first item, and gives it back to the letter", () => {
    const prompts = fc.array(fc.oneof(line, fc.constantFrom("```", "<!--", "> q", "~~x~~")), { maxLength: 5 });
    fc.assert(
      fc.property(backlogs, prompts, (text, lines) => {
        const prompt = lines.join("\n").trim();
        fc.pre(prompt !== "");
        const added = addRequest(text, prompt);
        expect(firstItem(added).objective).toBe(prompt);
        expect(titles(added).slice(1)).toEqual(titles(text));
        expect(rows(text).reduce((from, row) => (from < 0 ? from : rows(added).indexOf(row, from)), 0)).not.toBe(-1);
      }),
      RUNS,
    );
  });

  it("archives without losing a line, an open item or the Icebox", () => {
    const kept = (text: string) =>
      parseBacklog(text).entries.flatMap(({ title, done, priority }) =>
        !done || priority === "icebox" ? [`${priority} ${title}`] : [],
      );
    fc.assert(
      fc.property(backlogs, (text) => {
        const { rest, finished } = cutFinished(text);
        expect(kept(rest)).toEqual(kept(text));
        expect(finished.every((section) => text.includes(section.text))).toBe(true);
        const left = [rest, ...finished.map((section) => section.text)].flatMap(rows);
        expect(rows(text).filter((row) => left.splice(left.indexOf(row), 1)[0] !== row)).toEqual([]);
      }),
      RUNS,
    );
  });

  it("gives back the bytes of a file in UTF-8 or UTF-16, and refuses any other by name", () => {
    expect(() => decodeExactly(Buffer.from([0x93, 0xe9, 0x94]), "b.md")).toThrow("b.md is not valid UTF-8 text");
    fc.assert(
      fc.property(fc.string({ unit: "binary" }), (text) => {
        const wide = (): Buffer => Buffer.from(`\ufeff${text}`, "utf16le");
        for (const bytes of [Buffer.from(text), Buffer.from(`\ufeff${text}`), wide(), wide().swap16()])
          expect(encodeLike(decodeExactly(bytes, "b.md"), bytes)).toEqual(bytes);
      }),
      RUNS,
    );
  });
});

describe("the planning file", () => {
  it.each([
    ["## Verify\n```sh\n$ npm test\n```", "npm test"],
    ["## ✅ Verification command\r\n\r\nRun `npm test` in `src`.\r\n", "npm test"],
    ["## Verify\n- `npm run lint`\n- `npm test` (slow)", "npm run lint && npm test"],
    ["## Verify\n```\n# both\nlint\ntest\n```", "lint && test"],
    ["## Verify\n```\nlint\ntest || true\n```", "set -e\nlint\ntest || true"],
    ["Verify\n---\nThis must pass.\n\n    CI=1 pytest .\n## Other\nmake", "CI=1 pytest ."],
    ["- **Verify command:** `make check`", "make check"],
    ["verify: ./check.sh", "./check.sh"],
    ["## Verify\n<!-- `npm test` -->\n```sh\n\n```\n", null],
    ["## Verify\nTBD", null],
    ["We verify: nothing\n> Verify: `rm x`", null],
  ])("reads the verify command of %j", (text, command) => expect(verifyCommandOf(text)).toBe(command));

  it("reads skills from a list, a line or links", () => {
    const text =
      "Skills: a, `b`\n## Skills\nUse these.\n* **c**: why\n1. [d](../d/SKILL.md) - why\n<!-- - e -->\n- none\n- a";
    expect(skillsListed(text)).toEqual(["c", "../d/SKILL.md", "a", "b"]);
  });

  it("adds a decision once, where it can change no setting", () => {
    const text = "## Decisions\r\n\r\n## Goal\r\nVerify: `a`";
    const decided = addDecision(text, "<!-- m -->", "## Verify\n`b`", "Yes");
    expect(decided).toMatch(/^## Decisions\r\n.*> Yes\r\n\r\n## Goal\r\nVerify: `a`$/s);
    expect(verifyCommandOf(decided)).toBe("a");
    expect(addDecision(decided, "<!-- m -->", "", "")).toBe(decided);
  });
});

it("sees no question in a file that says there is none", () => {
  const texts = ["", "# TBD\n\nNone.", "<!-- ask here -->", "No open questions.", "# CSV or JSON?", "None or null?"];
  expect(texts.map(questionIn)).toEqual([null, null, null, null, "# CSV or JSON?", "None or null?"]);
});
