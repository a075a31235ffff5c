import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { attribute } from "../../analysis/ablation/attribution.js";
import { compareArms } from "../../analysis/compare/compare.js";
import { compareSeveral } from "../../analysis/compare/compare-several.js";
import { assessPilot } from "../../analysis/compare/pilot.js";
import { judgeGate } from "../../analysis/gate/gate.js";
import { assessTransfer } from "../../analysis/transfer/transfer.js";
import { attributionReport } from "../../reports/ablation/attribution.js";
import { benchmarkReport } from "../../reports/benchmark/benchmark.js";
import { textWidth, wrapLabel } from "../../reports/charts/labels.js";
import { compareReport } from "../../reports/compare/compare.js";
import { pilotReport } from "../../reports/compare/pilot.js";
import { gateReport } from "../../reports/gate/gate.js";
import { blockMarkdown, briefMarkdown, escapeMarkdown, reportMarkdown } from "../../reports/markdown.js";
import type { Report } from "../../reports/report.js";
import { transferReport } from "../../reports/transfer/transfer.js";
import { writeReport } from "../../reports/write.js";
import { ARMS, arm, many } from "../analysis/rows.js";

const context = { source: "a run", notices: ["Not a language model."], facts: [["Seed", "7"]] as [string, string][] };
const ESCAPE = "\u001b";

describe("with labels that look like markup", () => {
  const odd = (name: string) => `${name}|<script>*x*\n${ESCAPE}[31m](y) "'&`;
  const [control, treatment, third] = [odd("control"), odd("treatment"), "constructor"];
  const on = (model: string) =>
    [control, treatment, third].flatMap((harness, at) =>
      arm(harness, [...many(4 + 4 * at, "11"), ...many(10 - 4 * at, "00"), "1?"], (task) => ({
        task: odd(`t${task}`),
        model,
        category: odd(`c${task % 2}`),
        tokens: 100 * (at + 1),
        error: odd("error"),
      })),
    );
  const rows = on(odd("model"));
  const subsets = new Map([
    [control, []],
    [treatment, [odd("a")]],
    [third, [odd("a"), "b"]],
  ]);
  const builders: Record<string, () => Report> = {
    benchmark: () => benchmarkReport(rows, context, compareSeveral(rows, { control, treatments: [treatment, third] })),
    compare: () => compareReport(compareSeveral(rows, { control, treatments: [treatment, third] }), context),
    noise: () =>
      compareReport(
        compareSeveral(rows, { control, treatments: [treatment], noise: third, metric: "tokens" }),
        context,
      ),
    gate: () => gateReport(judgeGate(rows, { control: treatment, treatment: control }), context),
    pilot: () => pilotReport(assessPilot(rows, { control, treatments: [treatment], tasks: 50, repeats: 2 }), context),
    attribution: () =>
      attributionReport(
        attribute(rows, { components: [odd("a"), "b"], subsetOf: (row) => subsets.get(row.harness) ?? null }),
        context,
      ),
    transfer: () =>
      transferReport(assessTransfer([...rows, ...on("other")], { control, treatment, sourceModel: "other" }), context),
  };

  it.each(Object.entries(builders))(
    "the %s report keeps them as text, and writes every chart it links",
    async (_name, build) => {
      const directory = await mkdtemp(join(tmpdir(), "report é "));
      const warn = vi.spyOn(console, "warn");
      onTestFinished(() => {
        warn.mockRestore();
        return rm(directory, { recursive: true });
      });
      const report = build();
      const markdown = await readFile(await writeReport(report, directory), "utf8");
      const links = [...markdown.matchAll(/^!\[.*\]\(([\w-]+\.svg)\)$/gm)].map((match) => match[1] ?? "");
      const charts = await Promise.all(links.map((file) => readFile(join(directory, file), "utf8")));
      expect(new Set(links).size).toBe(report.blocks.filter((block) => block.kind === "chart").length);
      for (const text of [markdown, ...charts]) {
        expect(text).not.toMatch(/<script|NaN|undefined|Infinity/);
        expect(text).not.toContain(ESCAPE);
      }
      for (const table of markdown.split("\n\n").filter((part) => part.startsWith("|"))) {
        expect(
          new Set(
            table
              .trim()
              .split("\n")
              .map((line) => line.split(/(?<!\\)\|/).length),
          ).size,
        ).toBe(1);
      }
      const terminal = [report.title, report.answer, report.notes, report.summary.headers, report.summary.rows].flat(2);
      expect(terminal.join("")).not.toMatch(/\p{Cc}/u);
      expect(report.notes[0]).toBe("Not a language model.");
      expect(markdown).toContain("| Seed | 7 |");
      expect(warn).not.toHaveBeenCalled();
    },
  );
});

it("escapes what markdown would interpret, and no more", () => {
  expect(escapeMarkdown("read_file _a_ [b](c) `d` $1 <i>")).toBe("read_file \\_a\\_ \\[b\\](c) \\`d\\` \\$1 &lt;i&gt;");
  expect(blockMarkdown({ kind: "paragraph", text: "1. one" })).toBe("1\\. one");
  expect(blockMarkdown({ kind: "code", language: "sh", text: "```" })).toBe("````sh\n```\n````");
});

it("wraps a long label without losing any of it", () => {
  const label = `${"W".repeat(60)}/some-long_name`;
  const lines = wrapLabel(label, 200);
  expect(lines.join("")).toBe(label);
  expect(Math.max(...lines.map((line) => textWidth(line)))).toBeLessThanOrEqual(200);
});

it("shows no 0% score when nothing was graded, and gives the reason", () => {
  const markdown = reportMarkdown(
    benchmarkReport(
      arm("a", ["?", "?"], () => ({ error: "Endpoint down" })),
      context,
    ),
  );
  expect(markdown).toMatch(/No trial was graded[\s\S]*Endpoint down \| 2/);
  expect(markdown).not.toContain("0%");
});

it("answers a benchmark with the paired verdict when it has one", () => {
  const rows = [...arm("control", many(20, "0")), ...arm("treatment", many(20, "1"))];
  const comparison = compareSeveral(rows, { control: "control", treatments: ["treatment"] });
  expect(benchmarkReport(rows, context).answer).toMatch(/^treatment passed 100.0% of 20 tasks/);
  expect(benchmarkReport(rows, context, comparison).verdict).toMatch(/^treatment is better than control/);
});

it("stays the same size however many tasks and categories there are", () => {
  const sizeAt = (tasks: number) => {
    const fields = (task: number) => ({ category: `c${task >> 1}` });
    const rows = [...arm("control", many(tasks, "1"), fields), ...arm("treatment", many(tasks, "0"), fields)];
    const reports = [
      benchmarkReport(rows, context),
      compareReport(compareArms(rows, ARMS), context),
      gateReport(judgeGate(rows, ARMS), context),
    ];
    return JSON.stringify(reports).length;
  };
  expect(sizeAt(5000) / sizeAt(500)).toBeLessThan(1.05);
});

it("sums up a gate for a pull request, with no images", () => {
  const summary = briefMarkdown(
    gateReport(judgeGate([...arm("control", many(10, "1")), ...arm("treatment", many(10, "1"))], ARMS), context),
  );
  expect(summary).toMatch(/^### Gate.*\n\n\*\*Warn: no harm found; drops above 31 points are ruled out/);
  expect(summary).not.toContain("![");
});

it("keeps the warnings of many arms from burying the answer, and loses none", () => {
  const treatments = Array.from({ length: 20 }, (_, at) => `arm-${at}`);
  const rows = ["control", ...treatments].flatMap((harness) => arm(harness, [...many(30, "10"), "1?"]));
  const finding = compareSeveral(rows, { control: "control", treatments });
  const report = compareReport(finding, context);
  expect([finding.warnings.length, report.notes.length]).toEqual([20, 10]);
  for (const warning of finding.warnings) expect(reportMarkdown(report)).toContain(warning);
});
