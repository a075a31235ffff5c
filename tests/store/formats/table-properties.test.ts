import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { TrialRow } from "../../../analysis/rows.js";
import { InputError } from "../../../lib/errors.js";
import { readResults } from "../../../store/formats/read.js";
import { blankRow } from "../../../store/formats/results.js";
import { writeTable } from "../../../store/formats/tables/write-table.js";
import { folderOf } from "./files.js";

const awkward = fc.constantFrom(..."=+-@'\",;|\t\n\r a1.é😀", "<script>", "NA");
const label = fc.string({ unit: awkward, minLength: 1, maxLength: 5 });
const amount = fc.option(fc.nat(5_000_000).map((thousandths) => thousandths / 1000));
const count = fc.option(fc.nat(5_000_000));
const trialRows = fc
  .array(
    fc.record({
      task: label,
      harness: label,
      model: label,
      category: fc.option(label),
      passed: fc.option(fc.boolean()),
      reward: fc.option(fc.integer({ min: -2000, max: 2000 }).map((thousandths) => thousandths / 1000)),
      tokens: count,
      costUsd: amount,
      seconds: amount,
      error: fc.option(label),
      claimed: fc.option(fc.boolean()),
      tokensBought: count,
      path: fc.option(label),
      extra: fc.dictionary(fc.constantFrom("score", "=x", "agent"), fc.oneof(fc.nat(), fc.constant("=cmd|x"))),
    }),
    { minLength: 1, maxLength: 6 },
  )
  .map((rows) => rows.map((row, index): TrialRow => ({ ...blankRow("", "", ""), ...row, repeat: index + 1 })));

function recordOf({ extra, ...row }: TrialRow): Record<string, string | number | boolean | null> {
  const columns = Object.entries(row).map(([key, value]) => [key.replace(/[A-Z]/g, "_$&").toLowerCase(), value]);
  return {
    run: "run",
    trial: `trial-${row.repeat}`,
    status: row.passed === null ? "ungraded" : "graded",
    tests_passed: 3,
    tests_failed: null,
    started_at: "2026-01-02T03:04:05.000Z",
    fork_step: 2,
    ...Object.fromEntries(columns),
    ...extra,
  };
}

test.each([
  ["csv", 60],
  ["parquet", 4],
] as const)("our %s export reads back to the same rows", async (format, numRuns) => {
  const path = join(await folderOf(), "it's [new]", `out.${format}`);
  const property = fc.asyncProperty(trialRows, async (rows) => {
    await writeTable(rows.map(recordOf), format, path);
    const results = await readResults(path);
    expect(results.rows).toEqual(rows);
    const startedAt = "2026-01-02T03:04:05.000Z";
    expect(await results.details(0)).toEqual({
      id: "trial-1",
      startedAt,
      testsPassed: 3,
      testsFailed: null,
      events: [],
    });
  });
  await fc.assert(property, { seed: 1, numRuns });
});

test("a spreadsheet would run no cell of our CSV", async () => {
  const path = join(await folderOf(), "out.csv");
  await writeTable([{ "=a": "=cmd", b: "+1", c: "-x", d: "@y", e: "\tz", f: "x;=y", g: -1 }], "csv", path);
  expect(await readFile(path, "utf8")).toBe(`'=a,b,c,d,e,f,g\n'=cmd,'+1,'-x,'@y,"'\tz","x;=y",-1\n`);
});

test("Parquet columns have their type even when they are empty, and gzip is no obstacle", async () => {
  const path = join(await folderOf(), "out.parquet");
  await writeTable([{ task: "a", harness: "h", passed: null, tokens: null, reward: 1, note: null }], "parquet", path);
  const instance = await DuckDBInstance.create();
  const db = await instance.connect();
  const types = (await db.runAndReadAll("DESCRIBE FROM read_parquet($1)", [path])).getRows().map((row) => row[1]);
  db.closeSync();
  instance.closeSync();
  expect(types).toEqual(["VARCHAR", "VARCHAR", "BOOLEAN", "BIGINT", "DOUBLE", "VARCHAR"]);
  await writeFile(`${path}.gz`, gzipSync(await readFile(path)));
  expect((await readResults(`${path}.gz`)).rows).toMatchObject([{ task: "a", reward: 1 }]);
});

test("Parquet from other tools may have 32-bit floats, NaN, decimals and zoned times", async () => {
  const path = join(await folderOf(), "t.parquet");
  const instance = await DuckDBInstance.create();
  const db = await instance.connect();
  await db.run(`COPY (SELECT 7 AS task, 'h' AS harness, 0.1::FLOAT AS reward, 'nan'::DOUBLE AS tokens, 1.25 AS cost,
    '2026-01-01 12:00:00+02'::TIMESTAMPTZ AS started_at) TO '${path}'`);
  db.closeSync();
  instance.closeSync();
  const { rows, details } = await readResults(path);
  expect(rows).toMatchObject([{ task: "7", reward: 0.1, tokens: null, costUsd: 1.25 }]);
  expect((await details(0)).startedAt).toBe("2026-01-01T10:00:00.000Z");
});

test("the delimiter, locale, line ending and encoding never change a value", async () => {
  const path = join(await folderOf(), "t.csv");
  const style = fc.record({
    delimiter: fc.constantFrom(",", ";", "\t", "|"),
    locale: fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH", "en-IN"),
    useGrouping: fc.boolean(),
    ending: fc.constantFrom("\n", "\r\n", "\r"),
    encoding: fc.constantFrom("utf8" as const, "utf16le" as const),
  });
  const values = fc.array(fc.tuple(count, amount), { maxLength: 5 });
  const property = fc.asyncProperty(
    style,
    values,
    async ({ delimiter, locale, useGrouping, ending, encoding }, some) => {
      // One value shows the decimal mark, without which 1,234 is rightly refused.
      const numbers = [...some, [1, 0.5]];
      const shown = (value: number | null): string => value?.toLocaleString(locale, { useGrouping }) ?? "";
      const lines = [["Task", "tokens", "seconds", "passed"], ...numbers.map((pair) => ["é", ...pair.map(shown), "1"])];
      const quoted = (cell: string): string => (cell.includes(delimiter) ? `"${cell}"` : cell);
      await writeFile(path, `\ufeff${lines.map((cells) => cells.map(quoted).join(delimiter)).join(ending)}`, encoding);
      const { rows } = await readResults(path, { harness: "h" });
      expect(rows.map((row) => [row.tokens, row.seconds])).toEqual(numbers);
    },
  );
  await fc.assert(property, { seed: 2, numRuns: 100 });
});

test("any text gives rows or an InputError, never a crash", async () => {
  const path = join(await folderOf(), "t.csv");
  const start = fc.constantFrom("", "task,harness,passed\n", "task;harness;reward;x\na;h;", '{"task":', "[");
  const property = fc.asyncProperty(start, fc.string({ unit: awkward, maxLength: 30 }), async (head, tail) => {
    await writeFile(path, head + tail);
    const outcome = await readResults(path).catch((error: unknown) => error);
    if (outcome instanceof Error) expect(outcome).toBeInstanceOf(InputError);
    else expect(outcome).toHaveProperty("rows.0.repeat", 1);
  });
  await fc.assert(property, { seed: 3, numRuns: 100 });
});
