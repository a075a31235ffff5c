import { dirname, join } from "node:path";
import type { Attribution } from "../analysis/ablation/attribution.js";
import type { GateFinding } from "../analysis/gate/gate.js";
import type { Ranking } from "../analysis/leaderboard/gaps.js";
import type { Diagnosis } from "../analysis/patterns/diagnosis.js";
import type { TrialRow } from "../analysis/rows.js";
import type { TransferFinding } from "../analysis/transfer/transfer.js";
import { type Review, reviewCandidates } from "../experiments/candidates/review.js";
import type { Evolution } from "../experiments/evolution/finding.js";
import { settingsOf } from "../experiments/options.js";
import { type AblateOptions, studyAblation } from "../experiments/questions/ablate.js";
import { type Benchmark, type BenchmarkOptions, studyBenchmark } from "../experiments/questions/benchmark.js";
import { type Compared, type CompareOptions, studyCompare } from "../experiments/questions/compare.js";
import { type DiagnoseOptions, studyDiagnosis } from "../experiments/questions/diagnose.js";
import { type EvolveOptions, studyEvolution } from "../experiments/questions/evolve.js";
import { type GateOptions, studyGate } from "../experiments/questions/gate.js";
import { type LeaderboardOptions, studyLeaderboard } from "../experiments/questions/leaderboard.js";
import type { Study } from "../experiments/questions/study.js";
import { type SweepOptions, studySweep } from "../experiments/questions/sweep.js";
import { createRedactor } from "../experiments/results/redact.js";
import type { SourceOptions } from "../experiments/results/source.js";
import { codeOf, InputError, messageOf } from "../lib/errors.js";
import { hashJson } from "../lib/hash.js";
import { reportsFolder, slug } from "../store/paths.js";
import { attributionReport } from "./ablation/attribution.js";
import { benchmarkReport } from "./benchmark/benchmark.js";
import { compareReport } from "./compare/compare.js";
import { pilotReport } from "./compare/pilot.js";
import { diagnosisReport } from "./diagnosis/diagnosis.js";
import { evolutionReport } from "./evolution/evolution.js";
import { gateReport } from "./gate/gate.js";
import { gapsReport } from "./leaderboard/gaps.js";
import { briefMarkdown } from "./markdown.js";
import type { Report, ReportContext } from "./report.js";
import { transferReport } from "./transfer/transfer.js";
import { replaceFile, writeReport } from "./write.js";

/** A study with its report, which has been written. */
export interface Answer<Finding> extends Study<Finding> {
  report: Report;
  reportPath: string;
}

const INCIDENTAL_OPTIONS = ["command", "onEvent", "signal", "store", "json", "strict", "png"];
const SHOWS_ROWS = ["benchmark", "diagnose"];
const NO_ANSWER = "There is no answer, because too few trials were graded.";

/** Different questions about the same results get different folders, and the same one replaces its earlier report. */
function folderOf(question: string, { run, context }: Study<unknown>, options: SourceOptions): string {
  const asked = Object.fromEntries(Object.entries(options).filter(([key]) => !INCIDENTAL_OPTIONS.includes(key)));
  const leaf = options.from === undefined ? question : `${question}-${hashJson(asked).slice(0, 6)}`;
  return join(reportsFolder(settingsOf(options).store), run ?? slug(context.source), leaf);
}

/** A call of the library has no command line, so its plain options stand in for one. */
function withCall(question: string, context: ReportContext, options: SourceOptions): ReportContext {
  if (options.command) return context;
  const plain = Object.entries(options).filter(
    ([key, value]) => !INCIDENTAL_OPTIONS.includes(key) && [value].flat().every((one) => typeof one !== "object"),
  );
  const call: [string, string] = [`Options of ${question}`, JSON.stringify(Object.fromEntries(plain))];
  return { ...context, facts: [call, ...context.facts] };
}

/** With no finding, the report shows what there is: the trials, and why they are ungraded. */
async function publish<Finding>(
  question: string,
  study: Study<Finding>,
  options: SourceOptions,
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

/** Runs harnesses over tasks, or with `from` reads results, and reports each arm. */
export async function runBenchmark(options: BenchmarkOptions = {}): Promise<Answer<Benchmark>> {
  const study = await studyBenchmark(options);
  return publish("benchmark", study, options, ({ comparison }, context, rows) =>
    benchmarkReport(rows, context, comparison),
  );
}

/** The paired effect of one or more treatments against a control. */
export async function compare(options: CompareOptions): Promise<Answer<Compared> & Pick<Review, "predictionErrors">> {
  const build = (finding: Compared, context: ReportContext): Report =>
    finding.pilot ? pilotReport(finding.pilot, context) : compareReport(finding, context);
  const study = await studyCompare(options);
  const { notes, predictionErrors } = await reviewCandidates(study, options);
  study.context.notices.push(...notes);
  return {
    ...(await publish(options.pilot === undefined ? "compare" : "pilot", study, options, build)),
    predictionErrors,
  };
}

/** Each differing component's share of the effect. */
export async function ablate(options: AblateOptions): Promise<Answer<Attribution>> {
  return publish("ablate", await studyAblation(options), options, attributionReport);
}

/** Accept, warn or reject. `summaryPath` is short markdown for a pull request. */
export async function gate(options: GateOptions): Promise<Answer<GateFinding> & { summaryPath: string }> {
  const answer = await publish("gate", await studyGate(options), options, gateReport);
  const summaryPath = join(dirname(answer.reportPath), "summary.md");
  const report = answer.finding ? answer.report : { ...answer.report, title: "Gate: no decision" };
  await replaceFile(summaryPath, briefMarkdown(report));
  return { ...answer, summaryPath };
}

/** Whether a change that was tuned on one model holds on others. */
export async function sweep(options: SweepOptions): Promise<Answer<TransferFinding>> {
  return publish("sweep", await studySweep(options), options, transferReport);
}

/** Ranks every harness on every model, and says which of the gaps are more than luck. */
export async function leaderboard(options: LeaderboardOptions = {}): Promise<Answer<Ranking>> {
  const from = [options.from ?? []].flat().join(", ") || undefined;
  return publish("leaderboard", await studyLeaderboard(options), { ...options, from }, gapsReport);
}

/** Patterns of failure and waste in the trajectories of a run or of another tool's files. */
export async function diagnose(options: DiagnoseOptions): Promise<Answer<Diagnosis>> {
  const study = await studyDiagnosis(options);
  return publish("diagnose", study, options, (finding, context, rows) => diagnosisReport(finding, rows, context));
}

/** Proposes and screens changes in rounds, and accepts one only if it holds on unseen tasks. */
export async function evolve(options: EvolveOptions): Promise<Answer<Evolution>> {
  return publish("evolve", await studyEvolution(options), options, evolutionReport);
}
