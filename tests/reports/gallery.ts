import { attribute } from "../../analysis/ablation/attribution.js";
import { compareSeveral } from "../../analysis/compare/compare-several.js";
import { assessPilot } from "../../analysis/compare/pilot.js";
import { judgeGate } from "../../analysis/gate/gate.js";
import { PATTERN_NAMES } from "../../analysis/patterns/diagnosis.js";
import { assessTransfer } from "../../analysis/transfer/transfer.js";
import { attributionReport } from "../../reports/ablation/attribution.js";
import { benchmarkReport } from "../../reports/benchmark/benchmark.js";
import { compareReport } from "../../reports/compare/compare.js";
import { pilotReport } from "../../reports/compare/pilot.js";
import { diagnosisReport } from "../../reports/diagnosis/diagnosis.js";
import { evolutionReport } from "../../reports/evolution/evolution.js";
import { gateReport } from "../../reports/gate/gate.js";
import type { Report } from "../../reports/report.js";
import { transferReport } from "../../reports/transfer/transfer.js";
import { arm, many } from "../analysis/rows.js";

const context = { source: "a run", notices: [], facts: [] };

const PATTERNS = PATTERN_NAMES.map((name, at) => ({
  name,
  trials: at,
  amongFailures: 1 / (at + 1),
  amongPasses: at / 20,
  association: null,
  tokens: 1234 * 3 ** at,
  cause: "",
  component: "prompt",
  evidence: [],
}));

export const NAMINGS: Record<string, (name: string) => string> = {
  plain: (name) => name,
  long: (name) => `${name}-${"an_Unreasonably/long.name-".repeat(5)}${"W".repeat(40)}`,
  scripts: (name) => `${name} ЖЩЮШМЖЩЮШМ-Проверка-перед-завершением 終了前に確認する長い名前 تحقق قبل الانتهاء 🧪`,
  wide: (name) => `${"ЖЩЮШМ".repeat(8)}${name}—ÆŒ`,
};

function rowsOf(harnesses: string[], tasks: number, named: (name: string) => string, model: string) {
  return harnesses.flatMap((harness, at) => {
    const passes = Math.round(tasks * (0.25 + ((at * 0.23) % 0.7)));
    return arm(harness, [...many(passes, "11"), ...many(tasks - passes, "00")], (task) => ({
      task: named(`task-${task}`),
      model,
      category: named(`kind-${task % 2}`),
      tokens: 9000 * (at + 1) + 700 * task,
      costUsd: 0.0021 * (at + 1) ** 2,
      seconds: 30 + task * at,
      toolCalls: 12,
    }));
  });
}

/** Every kind of report. */
export function gallery(named: (name: string) => string, tasks = 12): Record<string, Report> {
  const harnesses = ["baseline", "check", "notes", "both"].map(named);
  const [control, ...treatments] = harnesses;
  const [treatment, sourceModel] = [treatments[1], named("small")];
  const rows = rowsOf(harnesses, tasks, named, sourceModel);
  const both = [...rows, ...rowsOf(harnesses, tasks, named, named("large"))];
  const components = ["check", "notes"].map(named);
  const subsets = [[], components.slice(0, 1), components.slice(1), components];
  const subsetOf = ({ harness }: { harness: string }) => subsets[harnesses.indexOf(harness)];
  const candidates = compareSeveral(rows, { control, treatments }).comparisons.map((search, at) => ({
    id: `c${at}`,
    round: at + 1,
    parent: null,
    adds: [search.treatment],
    position: at,
    onFront: at > 1,
    search,
  }));
  const campaign = { harness: control, model: sourceModel, rounds: 3, tried: 3, searchTasks: tasks, holdoutTasks: 0 };
  return {
    evolve: evolutionReport(
      { ...campaign, candidates, finalist: null, ledger: { uses: 0 }, skippedProposals: [] },
      context,
    ),
    diagnose: diagnosisReport({ trajectories: 40, failures: 20, passes: 20, patterns: PATTERNS }, rows, context),
    benchmark: benchmarkReport(both, context),
    compare: compareReport(compareSeveral(rows, { control, treatments: [treatment] }), context),
    several: compareReport(compareSeveral(rows, { control, treatments }), context),
    pilot: pilotReport(assessPilot(rows, { control, treatments, tasks: 50, repeats: 2 }), context),
    ablate: attributionReport(attribute(rows, { components, subsetOf }), context),
    gate: gateReport(judgeGate(rows, { control: treatment, treatment: control }), context),
    sweep: transferReport(assessTransfer(both, { control, treatment, sourceModel }), context),
  };
}

export function extremes(): Record<string, Report> {
  const harnesses = Array.from({ length: 75 }, (_, at) => `submission-${at}__Some-Model-4.5-Preview`);
  const rows = rowsOf(harnesses, 12, NAMINGS.plain, "m");
  return {
    crowd: benchmarkReport(rows, context),
    leaderboard: compareReport(
      compareSeveral(rows, { control: harnesses[0], treatments: harnesses.slice(1) }),
      context,
    ),
    oneTask: benchmarkReport(rowsOf(["a"], 1, NAMINGS.plain, "m"), context),
    ungraded: benchmarkReport([...arm("a", ["?", "?"]), ...arm("b", ["?", "?"])], context),
  };
}
