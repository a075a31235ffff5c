/// <reference types="node" preserve="true" />

// Analysis of rows, with no I/O.

export { type Attribution, attribute } from "./analysis/ablation/attribution.js";
export { type Comparison, compareArms } from "./analysis/compare/compare.js";
export { type GateFinding, judgeGate } from "./analysis/gate/gate.js";
export type { GatePolicy } from "./analysis/gate/policy.js";
export { type Gap, judgeGaps, type Ranking } from "./analysis/leaderboard/gaps.js";
export type { Diagnosis } from "./analysis/patterns/diagnosis.js";
export type { TrialRow } from "./analysis/rows.js";
export { assessTransfer, type TransferFinding } from "./analysis/transfer/transfer.js";

// Candidates: proposed changes to a harness.

export type { Candidate } from "./candidates/candidate.js";
export {
  acceptCandidate,
  listCandidates,
  listExperience,
  loadCandidate,
  revertCandidate,
} from "./experiments/candidates/manage.js";
export { type ProposeOptions, propose } from "./experiments/candidates/propose-from.js";

// The questions. Each runs the trials that it lacks, or reads `from`, and writes a report.

export type { Evolution } from "./experiments/evolution/finding.js";
export type { Progress, RunOptions } from "./experiments/options.js";
export type { AblateOptions } from "./experiments/questions/ablate.js";
export type { Benchmark, BenchmarkOptions } from "./experiments/questions/benchmark.js";
export type { Compared, CompareOptions } from "./experiments/questions/compare.js";
export type { DiagnoseOptions } from "./experiments/questions/diagnose.js";
export type { EvolveOptions } from "./experiments/questions/evolve.js";
export type { GateOptions } from "./experiments/questions/gate.js";
export type { LeaderboardOptions } from "./experiments/questions/leaderboard.js";
export { preview } from "./experiments/questions/preview.js";
export type { Preview } from "./experiments/questions/study.js";
export type { SweepOptions } from "./experiments/questions/sweep.js";
export {
  ablate,
  compare,
  diagnose,
  evolve,
  gate,
  leaderboard,
  runBenchmark,
  sweep,
} from "./reports/answers.js";
export type { Answer } from "./reports/publish.js";

// The trials of a stored run: read them, run one again, or have a model score them.

export { type Judged, type JudgeOptions, judge } from "./experiments/judge/judge.js";
export { type RerunOptions, rerunTask } from "./experiments/run/rerun.js";
export { type ShownRun, type ShowOptions, showRun } from "./reports/trials/show-run.js";
export type { ShownTrial } from "./reports/trials/shown-trial.js";

// Workers, which run trials from a queue.

export { runWorker, type WorkerOptions, type WorkerSummary } from "./experiments/queue/worker/run-worker.js";

// Tasks, harnesses, and results in and out.

export type { ProjectCommands } from "./benchmark/make-tasks/suggest/project.js";
export { suggestCommands } from "./benchmark/make-tasks/suggest/suggest-commands.js";
export { doctor } from "./experiments/doctor.js";
export { newHarness } from "./experiments/harnesses.js";
export { cleanUp } from "./experiments/housekeeping/clean.js";
export { deleteRun } from "./experiments/housekeeping/delete-run.js";
export { type ExportOptions, exportResults } from "./experiments/results/export-results.js";
export { type ImportOptions, importResults } from "./experiments/results/import-results.js";
export { type Regrade, type RegradeOptions, regrade } from "./experiments/stored-work/regrade.js";
export { openShell, type ShellOptions, type ShellSession } from "./experiments/stored-work/shell.js";
export { checkTasks } from "./experiments/tasks/check-tasks.js";
export { type MadeTasks, type MakeTasksOptions, makeTasks } from "./experiments/tasks/make-tasks.js";
export { listRuns } from "./reports/list-runs.js";
export { queryStore } from "./store/database/query.js";

// Reports, notebooks and the dashboard.

export { type DashboardFile, type DashboardFileOptions, writeDashboard } from "./reports/dashboard/file.js";
export { type Dashboard, type DashboardOptions, serveDashboard } from "./reports/dashboard/server.js";
export { type Notebook, openNotebook } from "./reports/notebook/notebook.js";
export type { Report } from "./reports/report.js";
export { writeReport } from "./reports/write.js";

// Setting a repository up for a first experiment.

export { type Initialised, type InitOptions, init } from "./work/onboarding/init.js";

// A harness at work on a real folder.

export { stopWork, type WorkStatus, workStatus } from "./work/control.js";
export type { WorkEvent } from "./work/events.js";
export { loadConfig } from "./work/load-config.js";
export { archiveProject, initProject, projectHealth } from "./work/project/commands.js";
export type { WorkOptions } from "./work/settings.js";
export { work } from "./work/work.js";

// For a tool or middleware of your own.

export * from "./harness/authoring.js";
export { InfrastructureError, InputError } from "./lib/errors.js";

// Number formatting, as the reports do it.

export { percent, plural } from "./lib/text/wording.js";
