import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { countTests, parseReward } from "../../benchmark/grading/reward.js";
import { readYaml } from "../../benchmark/load/compose/file.js";
import { interpolate, splitWords } from "../../benchmark/load/compose/variables.js";
import { withoutIgnored } from "../../benchmark/load/docker-ignore.js";
import { parseGitUrl } from "../../benchmark/load/git-source.js";
import { readTaskFile } from "../../benchmark/load/task-file.js";
import { sectioned } from "../../experiments/questions/sections.js";
import { parseSkill } from "../../harness/tools/skills.js";
import { linesOf } from "../../harness/workflow/backlog/markdown.js";
import { parseBacklog } from "../../harness/workflow/backlog/parse.js";
import { InputError } from "../../lib/errors.js";
import { decodeText } from "../../lib/input/input-files.js";
import { linkTo, type Route, routeOf } from "../../reports/dashboard/routes.js";
import { parseJson } from "../../store/formats/files/json.js";
import { type NumberStyle, parseNumber } from "../../store/formats/tables/numbers.js";
import { guardText, unguardText } from "../../store/formats/tables/text-guard.js";
import { instantOf, isoTime } from "../../store/formats/tables/times.js";
import { readJournal } from "../../store/journal/journal.js";
import { tempFolder } from "../support/files.js";
import { forAll, forAllAsync, json, soup, unlessRefused } from "./check.js";

const word = fc.stringMatching(/^[a-z]{1,6}$/);

describe("cells", () => {
  const styleOf = (mark: "." | ","): NumberStyle => ({ mark, proven: new Set(), ambiguous: null });

  it("hold numbers as Intl writes them in six locales", () => {
    const formats = ["en-US", "en-IN", "de-DE", "de-CH", "fr-FR", "pt-BR"].map((name) => new Intl.NumberFormat(name));
    forAll(
      fc.tuple(fc.constantFrom(...formats), fc.integer(), fc.constantFrom(1, 10, 100, 1000)),
      ([format, whole, parts]) => {
        const style = styleOf(format.format(0.5)[1] as "." | ",");
        expect(parseNumber(format.format(whole / parts), style, 1)).toBe(whole / parts);
      },
      500,
    );
  });

  it("hold no number without a digit", () => {
    forAll(soup([..."%()-−+.,'e"], 8), (text) => {
      expect(parseNumber(text.replaceAll("1", ""), styleOf("."), 1)).toBeNaN();
    });
  });

  it("hold the same instant in any zone", () => {
    const zone = fc.tuple(fc.integer({ min: -48, max: 56 }), fc.constantFrom(":", ""), fc.constantFrom("T", " "));
    forAll(fc.tuple(fc.integer({ min: 0, max: 4e12 }), zone), ([instant, [quarters, colon, gap]]) => {
      const local = new Date(instant + quarters * 900_000).toISOString().slice(0, -1).replace("T", gap);
      const offset = new Date(Math.abs(quarters) * 900_000).toISOString().slice(11, 16).replace(":", colon);
      expect(instantOf(`${local}${quarters < 0 ? "-" : "+"}${offset}`)).toBe(instant);
    });
  });

  it("hold no time on a day that the calendar lacks", () => {
    forAll(fc.tuple(fc.nat(13), fc.integer({ min: 27, max: 32 })), ([month, day]) => {
      const text = `2025-${String(month).padStart(2, "0")}-${day}`;
      const exists = month >= 1 && month <= 12 && day <= new Date(Date.UTC(2025, month, 0)).getUTCDate();
      expect(isoTime(text)).toBe(exists ? `${text}T00:00:00.000Z` : null);
    });
  });

  it("keep any text behind the guard against formulas", () => {
    forAll(soup([..."'=+-@\t"], 6), (text) => expect(unguardText(guardText(text))).toBe(text));
  });

  it("read Python's NaN as null, and leave it alone in a string", () => {
    forAll(fc.tuple(json, soup(["NaN", "-Infinity", '"', "\\"])), ([value, text]) => {
      const written = `[NaN, ${JSON.stringify(text)}, -Infinity, ${JSON.stringify(value)}]`;
      expect(parseJson(written, "a.json")).toEqual([null, text, null, value]);
    });
  });
});

describe("a task's files", () => {
  it("give a finite reward or a problem", () => {
    const text = fc.option(soup([..."{}[]:,-.", '"reward"', '{"a":', "1e999", "1e308", "true", "NaN", "0x"], 6));
    forAll(fc.tuple(text, text, fc.double({ noNaN: true, noDefaultInfinity: true })), ([first, second, reward]) => {
      const read = parseReward(first, second);
      expect("problem" in read || Number.isFinite(read.reward)).toBe(true);
      expect(parseReward(null, `${reward}\r\n`)).toMatchObject({ reward: reward + 0 });
      expect(parseReward(JSON.stringify({ other: 7, reward }), second)).toMatchObject({ reward: reward + 0 });
    });
  });

  it("give the counts that each test runner printed, among other output", () => {
    forAll(
      fc.tuple(fc.nat(5000), fc.nat(5000), soup(["ok", "#", "passed"]), fc.constantFrom("\n", "\r\n")),
      ([passed, failed, noise, end]) => {
        const summaries = [
          `# tests ${passed + failed}\n# pass ${passed}\n# fail ${failed}`,
          `===== ${failed} failed, ${passed} passed, 2 skipped in 0.12s =====`,
          `Ran ${passed + failed + 2} tests in 0.1s\n\nFAILED (failures=${failed}, skipped=2)`,
        ];
        for (const summary of summaries) {
          const output = `${noise}\n${summary}\n${noise}`.replaceAll("\n", end);
          expect(countTests(null, output)).toEqual({ testsPassed: passed, testsFailed: failed });
        }
      },
    );
  });

  it("give no count of tests that the store could not hold", () => {
    forAll(fc.tuple(fc.oneof(fc.double(), fc.integer()), fc.bigInt({ min: 0n })), ([passed, printed]) => {
      const ctrf = JSON.stringify({ results: { summary: { passed, failed: 0 } } });
      const { testsPassed } = countTests(ctrf, `# pass ${printed}`);
      expect(testsPassed === null || (Number.isInteger(testsPassed) && testsPassed >= 0 && testsPassed < 2 ** 31)).toBe(
        true,
      );
    });
  });

  const variables: Record<string, string> = { SET: "v$1", EMPTY: "" };
  const expand = (text: string) =>
    interpolate(
      text,
      (name) => variables[name],
      () => {},
      "compose.yaml",
    );

  it("expand compose's variables as bash does", () => {
    const name = fc.constantFrom("SET", "EMPTY", "UNSET");
    const { text } = fc.letrec<{ text: string; part: string }>((tie) => ({
      text: fc.array(tie("part"), { maxLength: 3 }).map((parts) => parts.join("")),
      part: fc.oneof(
        { maxDepth: 3 },
        fc.oneof(
          word,
          name.map((one) => `$${one}.`),
          name.map((one) => `\${${one}}`),
        ),
        fc.tuple(name, fc.constantFrom("-", ":-", "+", ":+"), tie("text")).map((parts) => `\${${parts.join("")}}`),
      ),
    }));
    forAll(
      fc.array(text, { minLength: 30, maxLength: 30 }),
      (texts) => {
        const script = texts.map((one) => `echo "${one}"`).join("\n");
        const printed = execFileSync("bash", ["--norc", "-c", script], {
          env: { ...variables, PATH: process.env.PATH },
        });
        expect(texts.map((one) => `${expand(one)}\n`).join("")).toBe(String(printed));
      },
      5,
    );
  });

  it("keep any text whose dollar signs are doubled, and any word that is quoted", () => {
    forAll(soup([..."{}$:-?+'\"\\", "SET"]), (text) => {
      unlessRefused(() => expand(text));
      expect(expand(text.replaceAll("$", () => "$$"))).toBe(text);
      expect(splitWords(`run "${text.replace(/["\\]/g, "\\$&")}"`)).toEqual(["run", text]);
    });
  });

  function kept(rules: string, paths: string[]): string[] {
    const files = [".dockerignore", ...paths].map((path) => ({
      path,
      kind: "file" as const,
      bytes: Buffer.from(rules),
      executable: false,
    }));
    return withoutIgnored(files)
      .map(({ path }) => path)
      .slice(1);
  }

  it("follow the last rule of .dockerignore that names a path or a folder above it", () => {
    const path = fc
      .array(fc.constantFrom("a", "b", ".c", "d (1)", "e+f", "{g}", "$h", "i|j"), { minLength: 1, maxLength: 3 })
      .map((parts) => parts.join("/"));
    forAll(
      fc.tuple(fc.array(fc.tuple(fc.constantFrom("", "!", "/", "./"), path), { maxLength: 5 }), fc.array(path)),
      ([rules, paths]) => {
        const stays = (one: string) =>
          (rules.findLast(([, named]) => `${one}/`.startsWith(`${named}/`))?.[0] ?? "!") === "!";
        expect(kept(rules.map((rule) => rule.join("")).join("\r\n"), paths)).toEqual(paths.filter(stays));
      },
    );
  });

  it("take any .dockerignore, and lose no file whose name it cannot match", () => {
    forAll(soup([...'!/\\(){}#.^$+"', "]"]), (rules) => expect(kept(rules, ["z/z"])).toEqual(["z/z"]));
    forAll(soup([..."!/\\[]*?-^"]), (rules) => expect(kept(rules, ["Dockerfile"])).toEqual(["Dockerfile"]));
  });

  it("give a value or an InputError for any TOML or YAML", () => {
    const path = join(tempFolder(), "file");
    const toml = [
      "[metadata]\n",
      "[[steps]]\n",
      "[environment]\n",
      "memory = ",
      "name = ",
      "metadata = ",
      '"2G"\n',
      "1979-05-27\n",
      ...'[]{}=."',
    ];
    const yaml = ["a: ", "- ", "&x ", "*x", "<<: ", "? ", "!!set ", "---", "\n  ", ...'[]{}|,"'];
    forAll(
      fc.tuple(soup(toml, 5), soup(yaml, 8)),
      ([first, second]) => {
        writeFileSync(path, first);
        expect(unlessRefused(() => readTaskFile(path).steps) ?? []).toBeInstanceOf(Array);
        writeFileSync(path, second);
        expect(() => JSON.stringify(unlessRefused(() => readYaml(path)))).not.toThrow();
      },
      100,
    );
  });

  it("are named by a git URL whose password is never shown, and whose folder stays inside", () => {
    forAll(fc.tuple(word, word, soup([..."#:/.@-", ".."], 8)), ([ref, folder, rest]) => {
      const url = "https://me:SECRET@127.0.0.1/tasks.git";
      expect(parseGitUrl(`${url}#${ref}:./${folder}/`)).toEqual({
        url,
        ref,
        folder,
        shown: "https://127.0.0.1/tasks.git",
      });
      const source = unlessRefused(() => parseGitUrl(url + rest)) ?? { shown: "", folder: "", ref: "" };
      expect([
        source.shown.includes("SECRET"),
        source.folder.split("/").includes(".."),
        source.ref.startsWith("-"),
      ]).toEqual([false, false, false]);
    });
  });
});

describe("markdown", () => {
  const markdown = soup([
    "# ",
    "\n## A\n",
    "\n## A (2)\n",
    "\n```\n",
    "\n===\n",
    "---",
    "- [ ] ",
    "- [x] ",
    "<!--",
    "-->",
    "\n## High\n",
    "\r\n",
    "\t",
  ]);

  it("is the same text in each encoding and line ending", () => {
    forAll(soup(["“", "€", "\t"]), (text) => {
      const windows = `\uFEFF${text.replaceAll("\n", "\r\n")}`;
      const saved = [Buffer.from(windows), Buffer.from(windows, "utf16le"), Buffer.from(windows, "utf16le").swap16()];
      expect(saved.map((bytes) => decodeText(bytes, "saved"))).toEqual([text, text, text]);
    });
  });

  it("mixes exactly the chosen sections of two versions", () => {
    const section = fc.record({ old: fc.option(word), now: fc.option(word), chosen: fc.boolean() });
    forAll(fc.array(section, { maxLength: 6 }), (sections) => {
      const write = (pick) => sections.flatMap((one, at) => (pick(one) ? [`# T${at}\n${pick(one)}\n`] : []));
      const { differing, mix } = sectioned(write(({ old }) => old).join(""), write(({ now }) => now).join(""));
      expect(differing.toSorted()).toEqual(sections.flatMap(({ old, now }, at) => (old === now ? [] : [`T${at}`])));
      const mixed = mix(differing.filter((title) => sections[Number(title.slice(1))].chosen));
      expect((mixed.match(/# .*\n.*\n/g) ?? []).toSorted()).toEqual(write((one) => (one.chosen ? one.now : one.old)));
    });
  });

  it("of any kind differs from itself in no section, and is parted into lines that cover it", () => {
    forAll(markdown, (text) => {
      expect(sectioned(text, text).differing).toEqual([]);
      expect(
        linesOf(text)
          .map(({ start, end }) => text.slice(start, end))
          .join(""),
      ).toBe(text);
      const ids = parseBacklog(text).entries.map(({ id }) => id);
      expect(new Set(ids).size).toBe(ids.length);
    });
  });

  it("gives a skill's description in each of YAML's styles, and its body whole", () => {
    const styles = [
      (words) => words.join(" "),
      (words) => `"${words.join(" ")}"`,
      (words) => `>-\n  ${words.join("\n  ")}`,
    ];
    forAll(fc.tuple(fc.array(word, { minLength: 1 }), fc.constantFrom(...styles), markdown), ([words, style, body]) => {
      const skill = parseSkill("s", `---\nname: s\ndescription: ${style(words)}\nlicense: MIT\n---\n${body}`);
      expect(skill).toEqual({ name: "s", description: words.join(" "), body: body.trim() });
    });
  });
});

describe("a journal", () => {
  const read = (path: string) => Readable.from(readJournal(path)).toArray();

  it("that is cut at any byte gives the records that were whole", async () => {
    const path = join(tempFolder(), "journal.jsonl");
    await forAllAsync(
      fc.tuple(fc.array(fc.tuple(json, soup(["\u2028"])), { maxLength: 4 }), fc.nat()),
      async ([values, place]) => {
        const records = values.map((value) => ({ type: "notes", value }));
        const whole = Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join(""));
        const cut = whole.subarray(0, place % (whole.length + 1));
        writeFileSync(path, cut);
        expect((await read(path)).map(({ record }) => record)).toEqual(
          records.slice(0, cut.filter((byte) => byte === 10).length),
        );
      },
    );
  });

  it("of any text gives a record for each line, or an InputError", async () => {
    const path = join(tempFolder(), "journal.jsonl");
    await forAllAsync(soup(['{"type":"notes"}\n', '{"type":1}', "null", "[]", "\0"], 4), async (text) => {
      writeFileSync(path, text);
      const entries = await read(path).catch((error) => void expect(error).toBeInstanceOf(InputError));
      if (entries) expect(entries).toHaveLength(text.split("\n").length - 1);
    });
  });
});

it("a dashboard's route comes back from its link, and any fragment gives a route", () => {
  const text = soup([..."#&=%+?/", "%ff", "view", "__proto__"], 6).filter(Boolean);
  forAll(fc.record({ view: fc.constant("trial"), run: text, trial: text, search: text }), (route) => {
    expect(routeOf(linkTo(route as Route))).toEqual(route);
    expect(routeOf(route.search).view).toBeTypeOf("string");
  });
});
