import { join } from "node:path";
import type { TrialRow } from "../analysis/rows.js";
import { settingsOf } from "../experiments/options.js";
import type { Study } from "../experiments/questions/study.js";
import type { SourcesOptions } from "../experiments/results/join-sources.js";
import { createRedactor } from "../experiments/results/redact.js";
import { codeOf, InputError, messageOf } from "../lib/errors.js";
import { hashJson } from "../lib/hash.js";
import { reportsFolder, slug } from "../store/paths.js";
import { benchmarkReport } from "./benchmark/benchmark.js";
import type { Report, ReportContext } from "./report.js";
import { writeReport } from "./write.js";

/** What each question returns: the `finding`, the `rows` and the `report`, which has been written. */
export interface Answer<Finding> extends Study<Finding> {
  report: Report;
  reportPath: string;
}

const INCIDENTAL_OPTIONS = ["command", "onEvent", "onTrialEvent", "signal", "store", "json", "strict", "png"];
const SHOWS_ROWS = ["benchmark", "diagnose"];
const NO_ANSWER = "There is no answer, because too few trials were graded.";

/** Different questions about the same results get different folders, and the same one replaces its earlier report. */
function folderOf(question: string, { run, context }: Study<unknown>, options: SourcesOptions): string {
  const asked = Object.fromEntries(Object.entries(options).filter(([key]) => !INCIDENTAL_OPTIONS.includes(key)));
  const leaf = options.from === undefined ? question : `${question}-${hashJson(asked).slice(0, 6)}`;
  return join(reportsFolder(settingsOf(options).store), run ?? slug(context.source), leaf);
}

/** A call of the library has no command line, so its plain options stand in for one. */
function withCall(question: string, context: ReportContext, options: SourcesOptions): ReportContext {
  if (options.command) return context;
  const plain = Object.entries(options).filter(
    ([key, value]) => !INCIDENTAL_OPTIONS.includes(key) && [value].flat().every((one) => typeof one !== "object"),
  );
  const call: [string, string] = [`Options of ${question}`, JSON.stringify(Object.fromEntries(plain))];
  return { ...context, facts: [call, ...context.facts] };
}

/** Builds and writes a study's report. With no finding, it shows what there is: the trials, and why they are ungraded. */
export async function publish<Finding>(
  question: string,
  study: Study<Finding>,
  options: SourcesOptions,
  build: (finding: Finding, context: ReportContext, rows: TrialRow[]) => Report,
): Promise<Answer<Finding>> {
  const redactor = createRedactor({ ...options, store: settingsOf(options).store });
  // Redact before the report is built, since a label that has been wrapped or cut can hide a secret from the redactor.
  const { finding, rows, context } = redactor.deep({
    rows: study.finding === null || SHOWS_ROWS.includes(question) ? study.rows : [],
    finding: study.finding,
    context: withCall(question, study.context, options),
  });
  const built =
    finding === null ? { ...benchmarkReport(rows, context), answer: NO_ANSWER } : build(finding, context, rows);
  const report = redactor.deep(built);
  const folder = folderOf(question, study, options);
  try {
    await writeReport(report, folder, { png: options.png, redactor });
  } catch (error) {
    // A failure to draw PNGs is only noted: the answer is valid without them, and its trials may have cost money.
    if (error instanceof InputError) report.notes.push(error.message);
    else if (!codeOf(error)) throw error;
    else
      throw new InputError(
        `Cannot write a report in ${folder}: ${messageOf(error)}. Choose another place with --store.`,
      );
  }
  return { ...study, report, reportPath: join(folder, "report.md") };
}
