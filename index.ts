/// <reference types="node" preserve="true" />

/** Analysis of rows, with no I/O. */
export { type ArmSummary, summariseArms } from "./analysis/arms.js";
export { type Attribution, attribute } from "./analysis/attribution.js";
export { type Comparison, compareArms } from "./analysis/compare.js";
export type { Diagnosis } from "./analysis/diagnosis.js";
export { type Gap, judgeGaps, type Ranking } from "./analysis/gaps.js";
export { type GateFinding, judgeGate } from "./analysis/gate.js";
export type { GatePolicy } from "./analysis/gate-policy.js";
export type { TrialRow } from "./analysis/rows.js";
export { assessTransfer, type TransferFinding } from "./analysis/transfer.js";
export { percent, plural } from "./analysis/wording.js";

/** Candidates: proposed changes to a harness. */
export type { Candidate } from "./candidates/candidate.js";
export {
  acceptCandidate,
  listCandidates,
  listExperience,
  loadCandidate,
  revertCandidate,
} from "./experiments/candidates/manage.js";
export { type ProposeOptions, propose } from "./experiments/candidates/propose-from.js";
export { checkTasks } from "./experiments/check-tasks.js";
export { doctor } from "./experiments/doctor.js";
export type { Evolution } from "./experiments/evolution/finding.js";
export { type ExportOptions, exportResults } from "./experiments/export-results.js";
export { newHarness } from "./experiments/harnesses.js";
export { type ImportOptions, importResults } from "./experiments/import-results.js";
export { type MadeTasks, type MakeTasksOptions, makeTasks } from "./experiments/make-tasks.js";
export type { Progress, RunOptions } from "./experiments/options.js";
export type { AblateOptions } from "./experiments/questions/ablate.js";
export type { Benchmark, BenchmarkOptions } from "./experiments/questions/benchmark.js";
export type { Compared, CompareOptions } from "./experiments/questions/compare.js";
/** Tasks, harnesses, and results in and out. */
export type { DiagnoseOptions } from "./experiments/questions/diagnose.js";
export type { EvolveOptions } from "./experiments/questions/evolve.js";
export type { GateOptions } from "./experiments/questions/gate.js";
export type { LeaderboardOptions } from "./experiments/questions/leaderboard.js";
export { preview } from "./experiments/questions/preview.js";
export type { Preview } from "./experiments/questions/study.js";
export type { SweepOptions } from "./experiments/questions/sweep.js";
export { runWorker, type WorkerOptions, type WorkerSummary } from "./experiments/queue/run-worker.js";
export { readSource } from "./experiments/source.js";
export { queryStore } from "./experiments/store/query.js";
/** A harness at work on a real folder. */
export { stopWork, type WorkStatus, workStatus } from "./experiments/work/control.js";
export type { WorkEvent } from "./experiments/work/events.js";
export { loadConfig } from "./experiments/work/load-config.js";
export type { WorkOptions } from "./experiments/work/settings.js";
export { archiveProject, initProject, projectHealth } from "./experiments/work/upkeep.js";
export { work } from "./experiments/work/work.js";

/** For a tool or middleware of your own. */
export * from "./harness/authoring.js";
export { InfrastructureError, InputError } from "./harness/errors.js";

/** The questions. Each runs the trials that it lacks, or reads `from`, and writes a report. */
export {
  type Answer,
  ablate,
  compare,
  diagnose,
  evolve,
  gate,
  leaderboard,
  runBenchmark,
  sweep,
} from "./reports/answers.js";
export { type DashboardFile, type DashboardFileOptions, writeDashboard } from "./reports/dashboard/file.js";
export { type Dashboard, type DashboardOptions, serveDashboard } from "./reports/dashboard/server.js";
export { type Notebook, openNotebook } from "./reports/notebook/notebook.js";
export type { Report } from "./reports/report.js";
export { writeReport } from "./reports/write.js";
