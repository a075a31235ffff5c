import { createHash } from "node:crypto";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { patternMatch } from "../../analysis/patterns/match.js";
import { exportResults } from "../../experiments/results/export-results.js";
import { compare, gate, runBenchmark } from "../../reports/answers.js";
import { pngRenderer } from "../../reports/charts/png.js";
import { armColours } from "../../reports/charts/theme.js";
import type { Report } from "../../reports/report.js";

const KEY = `sk-${"q7Zr2Lm9Xc4Vb8Nw1Kd6".repeat(3)}`;
const ODD = `/home/carol/a-name-long-enough-to-wrap ${KEY}`;
const LEAK = /carol|q7Zr|Lm9X|Nw1K/;
const lines = ["old", "new", ODD].flatMap((harness) => [0, 1, 2].map((task) => `t${task},${harness},${task % 2},`));
const TABLE = ["task,harness,passed,error", ...lines, `t3,old,,${"x ".repeat(95)}${KEY}${" y".repeat(99)}`].join("\n");
let [store, from] = ["", ""];

beforeAll(async () => {
  store = await mkdtemp(join(tmpdir(), "published-"));
  from = join(store, "results.csv");
  await writeFile(from, TABLE);
});
afterAll(() => rm(store, { recursive: true }));

async function contentOf(folder: string): Promise<string> {
  return (await Promise.all((await readdir(folder)).map((file) => readFile(join(folder, file), "utf8")))).join();
}

it("leaves secrets and paths out of reports, charts and the gate's summary, and says how to reproduce them", async () => {
  const options = { from, store, command: `harness-lab gate --from '${from}' --policy='/home/carol/p' ${KEY}` };
  for (const { reportPath } of [
    await runBenchmark(options),
    await gate({ ...options, control: "old", treatment: ODD }),
  ]) {
    const written = await contentOf(dirname(reportPath));
    expect(written).not.toMatch(LEAK);
    expect(written).not.toContain(store);
    expect(written).toContain(createHash("sha256").update(TABLE).digest("hex"));
    expect(await readFile(reportPath, "utf8")).toMatch(
      /^# .*\n\n\*\*.*\n\n(.*\n\n)?!\[.*\n\n\|[\s\S]*## Method[\s\S]*## Reproduce\n\n```sh\nharness-lab gate/,
    );
  }
});

it("cuts no key in half in a pattern's evidence", () => {
  expect(patternMatch("false-claim", 1, null, `${"word ".repeat(21)}${KEY}`).excerpt).toMatch(/word …$/);
});

it("redacts an export unless told not to, and counts what it removed", async () => {
  const [atif, csv] = [join(store, "atif"), join(store, "out.csv")];
  const removed = { secrets: 4, paths: 3 };
  expect(await exportResults({ from, store, format: "atif", out: atif })).toMatchObject({ removed });
  expect(await exportResults({ from, store, format: "csv", out: csv })).toMatchObject({ removed });
  expect((await contentOf(atif)) + (await readFile(csv, "utf8"))).not.toMatch(LEAK);
  await exportResults({ from, store, format: "csv", out: csv, redact: false });
  expect(await readFile(csv, "utf8")).toContain(ODD);
});

it("gives an arm one colour, whichever is the control", async () => {
  const colours = (report: Report) =>
    [...JSON.stringify(report.blocks[0]).matchAll(/"colour":"(#\w+)"/g)].map(([, colour]) => colour);
  const own = armColours(["old", "new", ODD].map((harness) => ({ harness, model: "" })));
  for (const [control, treatment] of [
    ["old", "new"],
    ["new", "old"],
  ]) {
    const { report } = await compare({ from, store, control, treatment: [treatment] });
    expect(new Set(colours(report))).toEqual(new Set([own(treatment)]));
  }
  expect(own("old")).not.toBe(own("new"));
});

it("colours a lone harness by model, and very many arms alike", () => {
  const lone = armColours(["m", "n"].map((model) => ({ harness: "a", model })));
  expect(lone("a", "m")).not.toBe(lone("a", "n"));
  const many = armColours([..."abcdefghi"].map((harness) => ({ harness, model: "m" })));
  expect(many("a")).toBe(many("b"));
});

it("says so when there is no font to draw a PNG with", async () => {
  await expect(pngRenderer([])).rejects.toThrow(/no font.*Install one/);
});
