import { dirname, join } from "node:path";
import type { Attribution } from "../analysis/ablation/attribution.js";
import type { GateFinding } from "../analysis/gate/gate.js";
import type { Ranking } from "../analysis/leaderboard/gaps.js";
import type { Diagnosis } from "../analysis/patterns/diagnosis.js";
import type { TransferFinding } from "../analysis/transfer/transfer.js";
import type { WithHistory } from "../experiments/across-runs/read-arms.js";
import { type Review, reviewCandidates } from "../experiments/candidates/review.js";
import type { Evolution } from "../experiments/evolution/finding.js";
import { type AblateOptions, studyAblation } from "../experiments/questions/ablate.js";
import { type Benchmark, type BenchmarkOptions, studyBenchmark } from "../experiments/questions/benchmark.js";
import { type Compared, type CompareOptions, studyCompare } from "../experiments/questions/compare.js";
import { type DiagnoseOptions, studyDiagnosis } from "../experiments/questions/diagnose.js";
import { type EvolveOptions, studyEvolution } from "../experiments/questions/evolve.js";
import { type GateOptions, studyGate } from "../experiments/questions/gate.js";
import { type LeaderboardOptions, studyLeaderboard } from "../experiments/questions/leaderboard.js";
import { type SweepOptions, studySweep } from "../experiments/questions/sweep.js";
import { attributionReport } from "./ablation/attribution.js";
import { benchmarkReport } from "./benchmark/benchmark.js";
import { compareReport } from "./compare/compare.js";
import { pilotReport } from "./compare/pilot.js";
import { diagnosisReport } from "./diagnosis/diagnosis.js";
import { evolutionReport } from "./evolution/evolution.js";
import { gateReport } from "./gate/gate.js";
import { gapsReport } from "./leaderboard/gaps.js";
import { briefMarkdown } from "./markdown.js";
import { type Answer, publish } from "./publish.js";
import type { Report, ReportContext } from "./report.js";
import { transferReport } from "./transfer/transfer.js";
import { replaceFile } from "./write.js";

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
export async function gate(options: GateOptions): Promise<Answer<GateFinding & WithHistory> & { summaryPath: string }> {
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
