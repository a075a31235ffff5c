import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { InputError } from "../../../lib/errors.js";
import { readResults } from "../../../store/formats/read.js";
import { zipOf } from "./archives.js";
import { type Content, folderOf, read } from "./files.js";

const HEADER = "task,harness,passed";
const CLEAN = `${HEADER},tokens,cost_usd\ncafé€,base,1,12345,0.5\nb,new,0,900,1.234\nc,new,,,\n`;
const RECORDS = [
  { task: "café€", harness: "base", passed: true, tokens: 12345, cost_usd: 0.5 },
  { task: "b", harness: "new", passed: 0, tokens: "900", cost_usd: 1.234 },
  { task: "c", harness: "new", passed: null },
];
const LINES = RECORDS.map((record) => JSON.stringify(record)).join("\n");
const UTF16 = Buffer.from(`\ufeff${CLEAN.replaceAll(",", "\t")}`, "utf16le");

describe("a table as people save it", () => {
  test.each<[string, Content]>([
    ["clean", CLEAN],
    ["BOM and CRLF", `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["UTF-16 with tabs", UTF16],
    ["UTF-16, big-endian", Buffer.from(UTF16).swap16()],
    ["gzip", gzipSync(CLEAN)],
    ["a title, and blank rows", `Results, by task\n,,,\n\n${CLEAN.replace("\nb", "\n\n,,,,\nb")}`],
    ["a repeated header", CLEAN.replace("\nb", `\n${HEADER},tokens,cost_usd\nb`)],
    ["padding", CLEAN.replaceAll(",", " , ")],
    ["other names", CLEAN.replace(/.*/, "Instance ID,AGENT,Resolved,totalTokens,Cost (USD)")],
    ["an unnamed index column", CLEAN.replace(/^(?=.)/gm, "7,").slice(1)],
    ["thousands and dollars", CLEAN.replace("12345", '"12,345"').replace("0.5", "$0.50")],
    [
      "German Excel",
      "sep=;\ntask;harness;passed;tokens;cost\ncafé€;base;WAHR;12.345;0,5\nb;new;FALSCH;900;1,234\nc;new;;;",
    ],
    ["JSON Lines", LINES],
    ["JSON Lines with Python's NaN", LINES.replace("null", "NaN")],
    ["a JSON array", RECORDS],
    ["a JSON array in an object", { results: RECORDS }],
  ])("reads alike: %s", async (_, content) => {
    const { rows, warnings } = await read("results", content);
    expect(rows.map((row) => [row.task, row.harness, row.model, row.passed, row.tokens, row.costUsd])).toEqual([
      ["café€", "base", "unknown", true, 12345, 0.5],
      ["b", "new", "unknown", false, 900, 1.234],
      ["c", "new", "unknown", null, null, null],
    ]);
    expect(warnings).toEqual([]);
    expect(new Set(rows.map((row) => row.extra)).size).toBe(1);
  });

  test.each([
    ["windows-1252", Buffer.from(CLEAN.replace("€", "\x80"), "latin1"), "is not valid UTF-8 text"],
    ["windows-1252", Buffer.from(LINES.replace("€", "\x80"), "latin1"), "is not valid UTF-8 text"],
    ["utf-16le", UTF16.subarray(2), "is binary"],
  ])("refuses %s with advice that then reads it alike: %#", async (encoding, content, fault) => {
    await expect(read("t.txt", content)).rejects.toThrow(new RegExp(`t\\.txt ${fault}.* --encoding ${encoding}`));
    const { rows, warnings } = await read("t.txt", content, { encoding });
    expect(rows).toEqual((await read("t.csv", CLEAN)).rows);
    expect(warnings).toEqual([]);
  });

  test.each([
    ["in the last byte", "harness,passed,task\nold,1,tea\nold,0,café"],
    ["far into the file", `${HEADER}\n${'"a",b,1\n'.repeat(9000)}café,b,1`],
  ])("finds a Windows-1252 letter %s", async (_, text) => {
    const content = Buffer.from(text, "latin1");
    await expect(read("t.csv", content)).rejects.toThrow("t.csv is not valid UTF-8 text");
    expect((await read("t.csv", content, { encoding: "Latin1" })).rows.at(-1)?.task).toBe("café");
  });

  test("lets a byte order mark override the encoding, and refuses one that does not exist", async () => {
    expect((await read("t.csv", UTF16, { encoding: "windows-1252" })).rows[0]?.task).toBe("café€");
    await expect(read("t.csv", CLEAN, { encoding: "ansi" })).rejects.toThrow('There is no encoding "ansi"');
  });

  test("names a table in a folder that it cannot decode, whatever the table's name", async () => {
    const folder = await folderOf({ "a.csv": CLEAN, "b.jsonl": Buffer.from(LINES, "latin1") });
    expect((await readResults(folder)).warnings).toEqual([expect.stringMatching(/b\.jsonl is not valid UTF-8 text/)]);
  });

  test.each([
    ["t.json", Buffer.from('[{"task": "café", "harness": "a", "passed": 1}]', "latin1"), "UTF-8"],
    ["t.csv", Buffer.from(`\xef\xbb\xbf${HEADER}\ncafé,a,1`, "latin1"), "UTF-8"],
    ["t.csv", UTF16.subarray(0, -1), "UTF-16LE"],
  ])("refuses bytes that it cannot decode, naming the file and the encoding: %#", async (name, content, encoding) => {
    await expect(read(name, content)).rejects.toThrow(`${name} is not valid ${encoding} text`);
  });

  test.each(["", "x", "xx", "xxx", "xxxx", "xxxxx", "xxxxxx"])(
    "counts rows across read boundaries: %#",
    async (pad) => {
      const start = `${HEADER}\r\n${pad}${"a,b,1\r\n".repeat(9500)}`;
      await expect(read("t.csv", `${start}a,b,?\r\n`)).rejects.toThrow("row 9502,");
      await expect(read("t.csv", `${start}"a,",b,1\r\n"a`)).rejects.toThrow("row 9503: a quote");
    },
  );

  test.each([
    [["TRUE", "yes", "Pass", "1.0", "1"], true],
    [["False", "NO", "failed", "0.000", "0"], false],
    [["", "N/A", "null", "error"], null],
  ])("reads %j as %s", async (words, passed) => {
    const { rows } = await read("t.csv", [HEADER, ...words.map((word) => `a,b,${word}`)].join("\n"));
    expect(rows.map((row) => row.passed)).toEqual(words.map(() => passed));
  });

  test("lets a later row decide whether 1.234 is a thousand", async () => {
    const { rows } = await read("t.csv", "task;harness;passed;seconds\na;b;1;1.234\nc;b;1;2.000,5");
    expect(rows.map((row) => row.seconds)).toEqual([1234, 2000.5]);
  });
});

describe("columns", () => {
  test("a reward of 1 or more passes", async () => {
    const { rows } = await read("t.csv", "task,harness,reward\na,h,1\nb,h,0.5\nc,h,");
    expect(rows.map((row) => `${row.passed} ${row.reward}`)).toEqual(["true 1", "false 0.5", "null null"]);
  });

  test("further columns keep numbers, booleans and text apart", async () => {
    const { rows } = await read(
      "t.csv",
      `${HEADER},score,planner,ticket,path,split\na,h,1,(0.25),TRUE,007,x.py,Holdout`,
    );
    expect(rows[0]).toMatchObject({ reward: null, path: null, split: "holdout" });
    expect(rows[0]?.extra).toEqual({ score: -0.25, planner: 1, ticket: "007", path: "x.py" });
  });

  test("a score stands in for a missing outcome, and stays a metric", async () => {
    const { rows } = await read("t.csv", "task,harness,score\na,h,1");
    expect(rows[0]).toMatchObject({ passed: true, reward: 1, extra: { score: 1 } });
  });

  test("options map headers and label rows", async () => {
    const options = { columns: { task: "Aufgabe", passed: "grade.ok" }, harness: "mine", model: "m" };
    const { rows } = await read("t.jsonl", '{"aufgabe":"a","grade":{"ok":true}}', options);
    expect(rows).toMatchObject([{ task: "a", harness: "mine", model: "m", passed: true }]);
  });
});

describe("repeats", () => {
  const repeats = async (cells: string[]): Promise<[number[], string[]]> => {
    const text = [`${HEADER},repeat`, ...cells.map((cell) => `a,h,1,${cell}`)].join("\n");
    const { rows, warnings } = await read("t.csv", text);
    return [rows.map((row) => row.repeat), warnings];
  };

  test("missing ones take the free numbers, in order", async () => {
    expect(await repeats(["", "1", ""])).toEqual([[2, 1, 3], []]);
  });

  test("a count from 0 starts at 1", async () => {
    expect(await repeats(["0", "1"])).toEqual([[1, 2], []]);
  });

  test("a duplicate is kept, with a warning", async () => {
    expect(await repeats(["1", "1", "2"])).toEqual([[1, 3, 2], [expect.stringContaining("a, h, unknown, repeat 1")]]);
  });
});

describe("bad input", () => {
  test.each<[Content, RegExp]>([
    [`Title\n${HEADER}\n\na,h,maybe`, /t\.csv, row 4, column "passed": "maybe" .* Write 1 or 0/],
    [`${HEADER}\na,h,0.5`, /--column reward=passed/],
    [`${HEADER},Tokens\na,h,1,12k`, /row 2, column "Tokens": "12k" is not a number/],
    [`${HEADER},tokens\na,h,1,-1`, /"-1" is negative/],
    [`${HEADER},repeat\na,h,1,1.5`, /"1.5" is not a whole number/],
    ["task\tharness\tpassed\tcost\na\th\t1\t1,234", /row 2, column "cost": "1,234" could be 1234 or 1\.234/],
    [`${HEADER}\na,h,1\nTotal,,7`, /row 3, column "harness": the cell is empty/],
    [`${HEADER}\na,b,h,1`, /row 2 has 4 cells, but the header has 3/],
    [`${HEADER}\na,h,1\n"b,h,1\nc,h,1`, /row 3: a quote/],
    ["tsak,harness,passed\na,h,1", /no "task" column.*--column task=tsak/],
    ["x,y,z\na,h,pass", /with "x" \(such as "a"\), "y" .* and "z" \(outcomes\)/],
    ["task,passed\na,1", /--harness NAME/],
    [`${HEADER},passed\na,h,1,0`, /2 columns named "passed"/],
    [HEADER, /no rows/],
    ["", /is empty/],
    [`${LINES}\n{"task":`, /line 4 is not valid JSON/],
    [gzipSync(CLEAN).subarray(0, 40), /cut-off gzip/],
    [Buffer.from("PAR1 and no more"), /cannot be read as Parquet/],
    [zipOf([["xl/workbook.xml", "<x/>"]]), /Save its sheet as CSV/],
  ])("names the place and the mend: %#", async (content, message) => {
    const reading = read("t.csv", content);
    await expect(reading).rejects.toThrow(message);
    await expect(reading).rejects.toBeInstanceOf(InputError);
  });

  test("a mistyped mapping gets the near names", async () => {
    await expect(read("t.csv", CLEAN, { columns: { tokns: "tokens" } })).rejects.toThrow('Did you mean "tokens"');
    await expect(read("t.csv", CLEAN, { columns: { task: "tasc" } })).rejects.toThrow('Did you mean "task"');
  });

  test("a missing path and an empty folder are said plainly", async () => {
    const folder = await folderOf();
    await expect(readResults(`${folder}/none`)).rejects.toThrow("does not exist");
    await expect(readResults(folder)).rejects.toThrow("holds no results");
  });

  test.each([
    [`${HEADER}\na,Base,1\nb,base,1`, 'both "Base" and "base"'],
    [`${HEADER},steps\na,h,1,3\nb,h,1,4\nc,h,1,many`, 'text such as "many"'],
    [`${HEADER}\na,h,1\nb,h`, "end of row 3"],
  ])("warns of a likely slip: %#", async (content, warning) => {
    expect((await read("t.csv", content)).warnings).toEqual([expect.stringContaining(warning)]);
  });
});
